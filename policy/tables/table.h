/* policy/tables/table.h - what agentsup knows about particular tools and file names, kept as text.
 * In a *.table file of this folder, a line "[name]" begins a table, and each line after it is a row
 * whose cells are divided by a | that follows a space. After "[name: words]", each word is a row of
 * one cell. compile.awk turns each into a constant array, so nothing is parsed at run time and a
 * mistyped name fails to link. */
#pragma once

#include "util/base.h"

struct table_row {
    const char *cells[5]; /* a cell that the row leaves out is "" */
};

/* Makes the table [name] available in this file as table_name. */
#define USE_TABLE(name) extern const struct table_row table_##name[]
#define TABLE_EACH(row, table)                                                                     \
    for (const struct table_row *(row) = (table); (row)->cells[0]; (row)++)

/* Whether the first `length` bytes of `word` are among the space-separated words of a cell. */
bool cell_lists(const char *cell, const char *word, size_t length);
bool cell_has(const char *cell, const char *word);
/* The first row whose first cell lists `word`, or NULL. */
const struct table_row *table_find(const struct table_row *table, const char *word);
/* Whether the first cell of some row, taken as one fnmatch pattern, matches `text`. */
bool table_matches(const struct table_row *table, const char *text, int fnmatch_flags);

/* supervisor/sandbox/settings/lines.h - split a settings file of lines into its settings: TOML, INI
 * and the like, or YAML. Values are not decoded, so a setting is written out as it was read.
 * Trusts:   no byte of the text.
 * Promises: the texts of the parts, in order, are the whole file, but for a byte order mark and
 *           with a last newline. */
#pragma once

#include "util/strv.h"

#define HEADING_BYTES_MAX 512 /* that are repeated in the name of each setting below it */

enum settings_format {
    FORMAT_PLAIN, /* NAME=VALUE or NAME VALUE, one a line, as in .npmrc */
    FORMAT_INI,   /* NAME=VALUE or NAME: VALUE, and an indented line goes on with the value */
    FORMAT_TOML,
    FORMAT_YAML,
    FORMAT_JSON,
    FORMAT_XML,
};

enum settings_format settings_format_of(const char *path);

/* A setting, a heading, a comment or an empty line. */
struct part {
    char *text; /* whole lines */
    /* With dots between the headings above it and its key, and no quotes. NULL for a comment or an
     * empty line. A heading's name ends in a dot. */
    char *name;
    char *bare;     /* of a setting: `text` without comments */
    size_t value;   /* where the value begins in `bare` */
    size_t heading; /* the index of the heading above it, or SIZE_MAX */
};

struct parts {
    struct part *items;
    size_t count;
};

/* A text has no more parts than this. */
size_t parts_count_lines(const char *text);
void parts_read(struct parts *parts, enum settings_format format, const char *text);
/* Splits a value such as { a = 1, b = 2 } or { a: 1 } into its members, which have no `text`. False
 * if it is no such value. */
bool parts_read_inline(struct parts *parts, const char *value);
void parts_free(struct parts *parts);
#define OWNED_PARTS __attribute__((cleanup(parts_free))) struct parts

/* policy/pattern/words.h - split a policy line into words, and write words that split back the
 * same. */
#pragma once

#include "util/buf.h"
#include "util/err.h"

#define WORDS_MAX 64

struct word {
    char *text;    /* with the quoting removed */
    char *pattern; /* the same, with a backslash before each wildcard that was made literal */
    bool quoted;   /* it begins with a quote or a backslash, so it is no keyword */
};

struct words {
    struct word items[WORDS_MAX];
    size_t count;
};

MUST_USE bool words_split(struct words *words, const char *line, struct err *e);
void words_free(struct words *words);

bool word_is(const struct word *word, const char *keyword);
/* An unquoted |, &&, > or the like, which only a shell would act on. */
bool word_is_shell_syntax(const struct word *word);
/* Append text so that it splits back as one word, or as part of one. */
void word_add_quoted(struct buf *out, const char *text);
/* Append a space unless `out` is empty, then a pattern as inert policy text. */
void word_add_pattern(struct buf *out, const char *pattern);
/* Likewise for the pattern that matches only `text`. */
void word_add_literal(struct buf *out, const char *text);

/* Find `text` in a table whose rows begin with a name, ignoring case. The error calls it an
 * unknown `what`, and gives the nearest name. */
const void *word_lookup(const char *text, const char *what, const void *rows, size_t count,
                        size_t row_size, struct err *e);
#define WORD_LOOKUP(text, what, table, e)                                                          \
    word_lookup(text, what, table, COUNT(table), sizeof(table)[0], e)

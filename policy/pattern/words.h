/* policy/pattern/words.h - split a policy line into words, and quote words so that they are safe to
 * print and split the same way again. */
#pragma once

#include "util/buf.h"
#include "util/err.h"

#define WORDS_MAX 64
#define DIGITS "0123456789"
#define ALNUM "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz" DIGITS

struct word {
    char *text;    /* with the quoting removed */
    char *pattern; /* `text`, with a backslash before each wildcard that was quoted */
    bool quoted;   /* the word begins with a quote or a backslash, so it is no keyword */
};

struct words {
    struct word items[WORDS_MAX];
    size_t count;
};

/* Start from {0}, and call words_free whatever the result. A word that begins with # ends the line.
 */
MUST_USE bool words_split(struct words *words, const char *line, struct err *e);
void words_free(struct words *words);

bool word_is(const struct word *word, const char *keyword);
/* Whether the word is an unquoted |, &&, > or the like, which only a shell would act on. */
bool word_is_shell_syntax(const struct word *word);
/* Whether `text` can be the name of an environment variable. */
bool word_is_variable(const char *text);
/* Append text so that it splits back as one word, or as part of one. */
void word_add_quoted(struct buf *out, const char *text);
/* Append a space unless `out` is empty, and then the pattern, quoted but with its wildcards
 * working. */
void word_add_pattern(struct buf *out, const char *pattern);
/* word_add_pattern for the pattern that matches only `text`. */
void word_add_literal(struct buf *out, const char *text);

/* The Levenshtein distance of `text`, in any case, from a name in lower case, over their first
 * bytes. */
size_t word_distance(const char *text, const char *name);
/* Find `text`, ignoring case, in an array whose elements begin with a name. On NULL, the error
 * calls `text` an unknown `what`, and gives the nearest name. */
const void *word_lookup(const char *text, const char *what, const void *rows, size_t count,
                        size_t row_size, struct err *e);
#define WORD_LOOKUP(text, what, table, e)                                                          \
    word_lookup(text, what, table, COUNT(table), sizeof(table)[0], e)

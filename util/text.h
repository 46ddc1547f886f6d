/* util/text.h - make untrusted bytes safe to show on a terminal, and write sizes and base64.
 * Nothing here depends on the locale. */
#pragma once

#include "util/buf.h"
#include "util/strv.h"

/* Decode one strict UTF-8 character from at most `count` bytes. Returns its length, or 0. */
size_t text_decode(const char *bytes, size_t count, uint32_t *code);

/* Append `text` as one line of valid UTF-8 that no terminal acts on. Control characters, bidi and
 * other invisible marks, and invalid bytes become \n, \t, \xNN or \uNNNN. Escaping the result again
 * leaves it unchanged. */
void text_add_escaped(struct buf *out, const char *text);
/* The same as a new string, which the caller frees. */
char *text_escaped(const char *text);

/* As text_add_escaped, but tabs and line ends stay, so that a patch of ordinary text still applies.
 */
void text_add_escaped_lines(struct buf *out, const char *text);

/* Append one word as a shell would need it: bare, in '...', or in $'...' when it holds something
 * that text_add_escaped would escape. The result is safe to show, and stands for exactly the bytes
 * of `word`. */
void text_add_quoted(struct buf *out, const char *word);
/* The words, each quoted, with spaces between. The caller frees the result. */
char *text_command(const struct strv *words);

/* Read one word as a shell would, with '...', "..." and \ undone and nothing expanded. *at moves to
 * the blank or the NUL that ends it. The caller frees the result. */
char *text_take_word(const char **at);

/* Returned by value, so that the caller has nothing to free. */
struct short_text {
    char text[32];
};

enum size_units {
    SIZE_DECIMAL, /* "999 B", "1.2 kB" */
    SIZE_BINARY,  /* "1023 bytes", "1.2 KiB" */
};

struct short_text text_size(int64_t bytes, enum size_units units);

/* Append bytes in base64, with padding. */
void text_add_base64(struct buf *out, const char *bytes, size_t count);
/* The reverse. False if the text is not base64. */
MUST_USE bool text_decode_base64(struct buf *out, const char *text);

/* Append a pattern of fnmatch, glob or git that matches only `text`. */
void text_add_as_pattern(struct buf *out, const char *text);

/* How many bytes at the start are printable ASCII from ( on, but no backslash. So none is a blank,
 * a quote or a $. */
size_t text_plain_length(const char *text);

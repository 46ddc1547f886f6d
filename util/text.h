/* util/text.h - make untrusted bytes safe to show. None of it depends on the locale. */
#pragma once

#include "util/buf.h"
#include "util/strv.h"

/* Decode one strict UTF-8 character from at most `count` bytes. Returns its length, or 0. */
size_t text_decode(const char *bytes, size_t count, uint32_t *code);

/* Append text as one line of valid UTF-8 that no terminal acts on. Controls, bidi and other
 * invisible marks, and invalid bytes become \n, \t, \xNN or \uNNNN. Applying it twice changes
 * nothing more. */
void text_add_escaped(struct buf *out, const char *text);
char *text_escaped(const char *text);

/* Append one word as a shell would need it: bare, in '...', or in $'...' when it holds something
 * that is not inert. The result is inert, and names exactly these bytes. */
void text_add_quoted(struct buf *out, const char *word);
/* The words, each quoted, with spaces between. */
char *text_command(const struct strv *words);

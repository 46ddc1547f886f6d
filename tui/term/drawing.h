/* tui/term/drawing.h - reduce a program's output to what draws, for a terminal that is not ours.
 * Promises: valid UTF-8, and only sequences written anew from an allow-list. No query, clipboard
 *           write, title, link, or change to the keyboard or mouse comes out. */
#pragma once

#include "tui/term/parser.h"
#include "util/buf.h"

/* `p` starts from {0}, and carries an unfinished sequence to the next call. */
void drawing_add(struct parser *p, const char *bytes, size_t count, struct buf *out);

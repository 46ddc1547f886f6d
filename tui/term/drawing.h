/* tui/term/drawing.h - reduce a program's output to the parts that draw, so that an exported
 * recording is safe to play on any terminal.
 * Promises: the result is valid UTF-8, and holds only sequences written anew from an allow-list: no
 *           query, clipboard write, title, link, or change to the keyboard or mouse. */
#pragma once

#include "tui/term/parser.h"
#include "util/buf.h"

/* `p` starts from {0}, and carries an unfinished sequence to the next call. */
void drawing_add(struct parser *p, const char *bytes, size_t count, struct buf *out);
/* The same for the printed characters alone. */
void drawing_add_text(struct parser *p, const char *bytes, size_t count, struct buf *out);

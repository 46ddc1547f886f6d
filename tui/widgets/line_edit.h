/* tui/widgets/line_edit.h - type one line of UTF-8 text at a prompt. */
#pragma once

#include "util/buf.h"

/* Append a typed character, erase one for Backspace, or erase all for Ctrl-U. Other keys do
 * nothing. Returns false, and appends nothing, if the text would exceed `max_bytes`. */
MUST_USE bool line_edit(struct buf *text, uint32_t key, size_t max_bytes);

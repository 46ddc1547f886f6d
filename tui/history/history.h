/* tui/history/history.h - the full-screen browser of sessions and their decisions.
 * Trusts:   the keyboard. No string from a hook: each is escaped before it is drawn.
 * Promises: it holds only a few screens of a list in memory, however long the list is. */
#pragma once

#include "tui/history/list.h"

/* Take the terminal until the person leaves. Start in `session`, or with 0 at the list of
 * sessions. */
MUST_USE bool history_browse(const struct history_hooks *hooks, int64_t session, struct err *e);

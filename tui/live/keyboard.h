/* tui/live/keyboard.h - who gets a key or a paste: a command, the open view, or the agent.
 * Trusts:   tui/tty/keys.h to tell typed keys from pasted text. Its input is the user's terminal
 *           alone, so no output of the agent arrives here.
 * Promises: only the person answers (promise 5 of SECURITY.md). The guards, in reading order:
 *           1. A command runs only for a typed key that directly follows the prefix. A key that
 *              the terminal reports as a repeat is neither a prefix nor a command (take_key).
 *           2. A paste is never a key, and it cancels a prefix that came before it (route_paste).
 *           3. The prefix pins the question that is on screen (tui/pane/queue.h), and closes a
 *              prompt that was opened for an earlier pin (take_key).
 *           4. A key that answers is refused if the pinned question has closed, or had only just
 *              replaced another (commands_run).
 *           5. Every answer leaves through screen_answer, which checks the pin again. */
#pragma once

#include "tui/live/views/screen.h"

/* Start from {0}, and set the prefix. */
struct keyboard {
    uint32_t prefix;
    /* A ring of the last keys that agentsup took. The agent must not see their releases. */
    uint32_t taken[8];
    size_t next_taken;
};

/* `key` goes with Ctrl, and 0 means the default. This also sets s->prefix_name. */
void keyboard_set_prefix(struct keyboard *k, struct screen *s, char key);
/* Route a key, a paste or a change of focus. Returns true if the agent is to get its bytes. */
MUST_USE bool keyboard_route(struct keyboard *k, struct screen *s, const struct input *in);

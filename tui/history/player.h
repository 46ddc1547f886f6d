/* tui/history/player.h - play a session's recording on the whole screen. Both functions return
 * when the person presses q or Escape. */
#pragma once

#include "util/err.h"

/* Start paused, where question `id` (a row of the store) was asked; if the recording has no such
 * question, at `time_ms` since the epoch. With no recording, *e says why and nothing is drawn.
 * The caller has the viewer open already, and draws its own frame again afterwards. */
MUST_USE bool player_show(const char *state_dir, const char *session_name, int64_t id,
                          int64_t time_ms, struct err *e);
/* Play from the start. This function opens and closes the viewer itself. */
MUST_USE bool player_play(const char *state_dir, const char *session_name, struct err *e);

/* tui/live/mouse.h - who gets the mouse. It is the agent's when the agent asks for it. Otherwise
 * the wheel scrolls agentsup's views. A terminal cannot report the wheel without also reporting the
 * buttons, which stops its own text selection, so a click gives the mouse back for a while.
 * Promises: the mouse never answers a question, and never reaches a prompt. */
#pragma once

#include "tui/live/views/screen.h"

/* Route a mouse report. If it is for the agent, append it to `report` in the agent's encoding. */
void mouse_route(struct screen *s, const struct input *in, struct buf *report);
/* Change the agent's mouse modes into those that the user's terminal should have. */
void mouse_choose_modes(const struct screen *s, struct term_modes *modes);

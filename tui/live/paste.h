/* tui/live/paste.h - hold back a short paste that may be a path until it is whole, so that the
 * person can be offered to hand the file over before the agent looks for it. */
#pragma once

#include "tui/live/views/screen.h"

/* Start from {0}. */
struct paste {
    bool holding;
    struct buf text;
};

/* Pass it every part of a paste, after keyboard_route. Returns true if it has taken the part, which
 * then reaches the agent through s->for_agent. */
MUST_USE bool paste_take(struct paste *paste, struct screen *s, const struct input *in);

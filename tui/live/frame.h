/* tui/live/frame.h - decide when to draw the screen, and draw it.
 * Promises: no timer runs while the screen is at rest. The agent cannot delay a frame that shows a
 *           question, a view or the prefix. */
#pragma once

#include "tui/live/views/screen.h"

struct event_base;

/* The owner sets `paused` and `bell`. The rest is private. */
struct frame {
    bool paused; /* the terminal is not ours to draw on */
    bool bell;   /* ring with the next frame */

    struct screen *screen;
    char *workspace, *network; /* escaped */
    struct event *due;         /* the next frame */
    struct event *tick;        /* the next change that comes with time alone */
    int64_t drawn_ms;
    int64_t held_since_ms; /* since when the agent's synchronized update has held a frame back */
    bool patchable;        /* only the agent's rows can differ from the last frame */
    unsigned bells;        /* the emulator's count of bells at the last frame */
    int echo_frames;       /* how many more frames may ignore the frame rate */
};

void frame_init(struct frame *f, struct event_base *loop, struct screen *screen,
                const char *workspace, const char *network);
void frame_free(struct frame *f);
/* Draw everything anew, as soon as the frame rate allows. */
void frame_request(struct frame *f);
/* A key went to the agent, so the output that comes next is to be drawn at once. */
void frame_expect_echo(struct frame *f);
/* Nothing has changed but the emulator. Returns true if that was treated as an echo. */
bool frame_output(struct frame *f);

/* tui/live/views/screen.h - what the screen is showing, and the interface that every view has.
 * Commands and views change a struct screen, and frame.c draws it. It holds no descriptor and no
 * timer, and gives no way to write to the agent but screen_paste. */
#pragma once

#include "tui/live/views/hooks.h"
#include "tui/pane/pane.h"
#include "tui/tty/canvas.h"
#include "tui/tty/keys.h"
#include "tui/widgets/pager.h"
#include "util/clock.h"
#include "util/text.h"

struct screen;

/* A view takes the keyboard until it is closed. Only `key` and `hint` are required. The screen is
 * drawn again after every key and paste. */
struct view {
    const char *hint; /* its keys, for the status line */
    void (*key)(struct screen *s, uint32_t key);
    void (*paste)(struct screen *s, const char *bytes, size_t count);
    /* Draw in the agent's place, on the first s->rows rows. NULL leaves the agent in sight. */
    void (*draw)(const struct screen *s);

    /* Returns text for the right end of the status line. The caller frees it. */
    char *(*position)(const struct screen *s);
    /* Draw the status line in place of the hint or a flash. Returns the cursor's column. */
    int (*draw_status)(int row);
    /* Write straight to the terminal, once curses has sent a frame. */
    void (*after_frame)(const struct screen *s);
    /* If set, a key for which it returns false closes the view and goes to the agent. A paste
     * counts as the key 0. */
    bool (*wants_key)(const struct screen *s, uint32_t key);
    void (*closed)(struct screen *s); /* another view, or none, has taken its place */
    const struct pane_note *note;     /* shown in the pane's place while no question is open */
    const struct pane_prompt *prompt; /* the view composes an answer, which the pane shows */
    bool closes_with_question;        /* it closes when the question on screen does */
    bool leaves_mouse;                /* the terminal keeps the mouse, for selecting text */
};

/* The inbox's list of runs. It gets the keys that would go to an agent, and chooses what `term` is.
 */
struct run_list {
    const char *hint; /* its keys, for the status line */
    void *arg;
    void (*key)(void *arg, struct screen *s, uint32_t key);
    int (*draw)(void *arg, struct screen *s, int bottom); /* above that row; returns its first */
};

struct screen {
    const struct view_hooks *hooks;
    const struct work_hooks
        *work; /* NULL but on a run's own screen; `hooks` then has only `answer` and `leave` */
    const struct run_list *runs; /* NULL but in the inbox */
    const char *workspace;
    char prefix_name[sizeof "Ctrl-Space"];

    const struct term *term; /* the agent's emulator */
    int first_row, rows;     /* the emulator's rows that fitted above the pane in the last frame */
    int first_col;
    struct queue queue;
    const struct view *view; /* the open view, or NULL */
    bool after_prefix;       /* the last key was the prefix */

    struct buf for_agent; /* what screen_paste has left for tui.c to send */

    char *flash; /* a message that the status line shows until flash_until_ms; escaped */
    int64_t flash_until_ms;
    int64_t selecting_until_ms; /* nonzero after a click: the terminal has the mouse, to select */
    bool changed;               /* a new frame is needed, and has not been asked for yet */
};

/* Whether a view is drawn in the agent's place. */
static inline bool screen_is_covered(const struct screen *s)
{
    return s->view && s->view->draw;
}

static inline bool screen_key_cancels(uint32_t key)
{
    return key == KEYS_ESCAPE || key == (KEYS_CTRL | 'c');
}

/* Replace the open view. NULL returns to the agent. */
void screen_show(struct screen *s, const struct view *view);
/* Show a view, or close it if it is the open one. */
void screen_toggle(struct screen *s, const struct view *view);
/* Move *position for an arrow or paging key, or close the view for Escape, q or Ctrl-C. `page` is
 * the number of lines in sight. The result is never negative, but may lie past the end. */
void screen_navigate(struct screen *s, uint32_t key, int page, int *position);
/* Show a message in the status line for a few seconds. The text is escaped here. */
void screen_flash(struct screen *s, const char *text);
/* Give the agent text as if it had been pasted. */
void screen_paste(struct screen *s, const char *text, size_t count);
/* Close the view, and answer the pinned question if it is still open. This is the only place where
 * the screen makes an answer in the person's name. */
void screen_answer(struct screen *s, struct answer answer);

/* tui/pane/pane.h - draw the approval pane: what would happen, who asks, and the keys or a prompt.
 * Trusts:   no string in a question. Each is escaped before it is drawn.
 * Promises: the queue is told which question each frame shows. Its guards depend on that. */
#pragma once

#include "tui/pane/queue.h"
#include "tui/term/term.h"

enum {
    PANE_MARGIN = 1 /* blank columns on the left */
};

/* An answer to the pinned question that the person is still composing. One member is set. */
struct pane_prompt {
    const struct answer *draft; /* the person is choosing which rule to remember */
    const struct buf *message;  /* the person is typing a message for the agent */
};

/* Something to show in the pane's place that is no question. Its strings are escaped. */
struct pane_note {
    const char *title;
    char *summary, *keys;
    char *diff; /* or NULL */
};

struct pane_layout {
    int bottom;       /* the first row below the pane */
    bool below_view;  /* a view shares the screen, so a small pane is better */
    const char *keys; /* the line that lists the keys; needed if a question is open */
    const struct pane_prompt *prompt; /* shown in place of the keys, or NULL */
};

/* Returns the pane's first row, or layout->bottom if there is nothing to show. Sets *cursor only
 * while a message is being typed. */
int pane_draw(struct queue *q, const struct pane_layout *layout, struct term_pos *cursor);
/* Returns its first row. */
int pane_draw_note(const struct pane_note *note, const struct pane_layout *layout);
/* The programs that led to the question, escaped, as in "claude > bash > rm". */
char *pane_chain(const struct question *question);

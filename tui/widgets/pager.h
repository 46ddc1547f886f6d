/* tui/widgets/pager.h - scrolling text and lists, for the live screen and the history browser.
 * Drawing starts at the top of the canvas, with a title in row 0. */
#pragma once

#include <limits.h>

#include "tui/term/term.h"
#include "util/text.h"

enum {
    PAGER_FAR = INT_MAX / 4 /* the step of Home and End: past any end, yet safe to add to */
};

/* A scrolling list in which one line is selected. Start from {0}. */
struct pager_list {
    int top; /* the first line in sight */
    int selected;
};

/* The number of lines that a navigation key moves by: negative for up, and 0 for any other key. */
int pager_step(uint32_t key, int page);

/* Append `text`, escaped and wrapped to the canvas, with `label` in the first `indent` columns. */
void pager_add_field(struct strv *lines, int indent, const char *label, const char *text);
/* Draw a title and at most `page` of the lines, from *top on. *top is first brought into range. */
void pager_draw_text(const char *title, const struct strv *lines, int page, int *top);

/* The same for the title alone. Returns how many of `count` lines are in sight. */
int pager_draw_title(const char *title, int count, int page, int *top);

/* Bring the selection into a list of `count` lines, and scroll so that it is in sight. */
void pager_clamp(struct pager_list *list, int count, int page);
/* Draw at most `page` lines of a list. `describe` appends the escaped text of one line. */
void pager_draw_list(struct pager_list *list, int count, int page,
                     void (*describe)(int index, struct buf *line));

/* The local time of day, as in 23:59:59. */
struct short_text pager_clock(int64_t time_ms);
/* The path, escaped, and relative if it lies in `workspace`. The caller frees it. */
char *pager_path(const char *path, const char *workspace);

/* The first row to show of an emulator that gets only `height` rows. Rows are cut from the top, as
 * many as it takes to keep the cursor and the last row with text from falling off the bottom. */
int pager_first_row(const struct term *t, int height);

/* tui/history/draw.h - the history browser's state, and drawing it. history.c handles the keys. */
#pragma once

#include "tui/history/list.h"

enum history_mode {
    HISTORY_LIST,
    HISTORY_SEARCH,
    HISTORY_DETAILS,
    HISTORY_FORGET, /* asking whether to forget a rule */
    HISTORY_HELP,
};

struct history {
    enum history_mode mode;
    struct history_list sessions, decisions;
    struct history_list *list; /* whichever of the two is shown */
    struct history_details details;
    int scroll;        /* the first line in sight of the details or the help */
    struct buf typed;  /* the search that is being typed */
    struct err notice; /* its text, if there is any, is shown until the next key */
    bool done;
};

/* The number of rows between the title and the bar of keys. */
int draw_body_rows(void);
void draw_history(struct history *h);

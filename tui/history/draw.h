/* tui/history/draw.h - the browser's state, shared by its keys and its drawing. */
#pragma once

#include "tui/history/list.h"

enum history_mode {
    HISTORY_LIST,
    HISTORY_SEARCH,
    HISTORY_DETAILS,
    HISTORY_FORGET, /* waiting for a yes */
    HISTORY_HELP,
};

struct history {
    const struct history_hooks *hooks;
    enum history_mode mode;
    struct history_list sessions, decisions;
    struct history_list *list; /* the one of those that is shown */
    char *heading;             /* the open session's, inert */
    struct history_details details;
    int scroll; /* of a page of fields */
    char typed[HISTORY_SEARCH_MAX + 1];
    char *notice; /* inert; until the next key */
    bool done;
};

/* The rows between the title and the keys. */
int history_height(void);
void history_draw(struct history *h);

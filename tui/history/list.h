/* tui/history/list.h - the part of a list of any length that lies around the selection, newest
 * first. It fetches more through the hooks as the selection moves, and draws nothing. */
#pragma once

#include "tui/history/source.h"
#include "tui/widgets/pager.h"

/* The most bytes of a line or a field that are kept: a command line can be megabytes long. */
enum {
    HISTORY_LINE_MAX = 1000,
    HISTORY_FIELD_MAX = 16000,
    HISTORY_SEARCH_MAX = 200
};

struct history_list {
    const struct history_hooks *hooks;
    int64_t session; /* this and the next two are as in struct history_query */
    char search[HISTORY_SEARCH_MAX + 1];
    bool commands;
    struct history_item *lines; /* with escaped strings */
    int count;
    struct pager_list at;        /* as indexes into `lines` */
    bool more_newer, more_older; /* there may be lines beyond those in memory */
};

/* Add a copy of the item as the newest line. This is for the `list` hook to call. */
void history_list_add(struct history_list *list, const struct history_item *item);
/* Fetch the lines around `id`, and select that line or the nearest. `height` lines are in sight. */
MUST_USE bool history_list_load(struct history_list *list, int64_t id, int height, struct err *e);
/* Move the selection by at most `height` lines, and keep it on screen. */
MUST_USE bool history_list_move(struct history_list *list, int step, int height, struct err *e);
const struct history_item *history_list_selection(const struct history_list *list); /* or NULL */
void history_list_clear(struct history_list *list);
/* The text escaped, with an ellipsis in place of whatever follows its first `most` bytes. */
char *history_list_escape(const char *text, size_t most);

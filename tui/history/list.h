/* tui/history/list.h - a window onto a list of any length, newest first. No drawing. */
#pragma once

#include "tui/history/history.h"

/* The most bytes of a line or a field that are kept: a command line can be megabytes long. */
enum {
    HISTORY_LINE_MAX = 1000,
    HISTORY_FIELD_MAX = 16000,
    HISTORY_SEARCH_MAX = 200
};

struct history_line {
    int64_t id;
    char *wide, *narrow; /* inert */
    bool stopped, remembered;
};

struct history_list {
    const struct history_hooks *hooks;
    int64_t session;
    char search[HISTORY_SEARCH_MAX + 1];
    bool commands;
    struct history_line *lines;
    int count, selected, top;
    bool more_newer, more_older; /* beyond the window */
};

/* Read the window around `id`, and select that line or the nearest. `height` lines are shown. */
MUST_USE bool history_list_load(struct history_list *list, int64_t id, int height, struct err *e);
/* Move the selection by at most `height` lines, and keep it on screen. */
MUST_USE bool history_list_move(struct history_list *list, int step, int height, struct err *e);
const struct history_line *history_list_selection(const struct history_list *list); /* or NULL */
void history_list_clear(struct history_list *list);
/* The text made inert, with an ellipsis in place of what is beyond `most` bytes. */
char *history_escaped(const char *text, size_t most);

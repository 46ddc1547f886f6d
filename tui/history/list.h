/* tui/history/list.h - the part of a list of any length that lies around the selection, newest
 * first. It fetches more through the hooks as the selection moves, and draws nothing. */
#pragma once

#include "tui/widgets/pager.h"
#include "util/err.h"

/* The most bytes of a line or a field that are kept: a command line can be megabytes long. */
enum {
    HISTORY_LINE_MAX = 1000,
    HISTORY_FIELD_MAX = 16000,
    HISTORY_SEARCH_MAX = 200
};

/* A line of a list: a session or a decision. */
struct history_item {
    int64_t id;          /* positive, and higher for a later one */
    char *wide, *narrow; /* its text, for a wide and for a narrow terminal */
    bool stopped;        /* something was denied */
    bool remembered;     /* it has a rule that can be forgotten */
};

struct history_query {
    int64_t session;    /* whose decisions to list; 0 lists the sessions themselves */
    const char *search; /* or NULL */
    bool commands;      /* also list the allowed commands that no rule flagged */
    int64_t from;       /* an id */
    bool newer;         /* list the items after `from`; otherwise `from` and those before it */
    int64_t most;       /* list only this many, the nearest to `from` */
};

struct history_details {
    struct strv fields; /* a label, its text, the next label, and so on */
    int64_t rule_id;    /* the remembered rule behind the decision, or 0 */
    char *rule;         /* that rule's text */
};

struct history_list {
    const struct history_hooks *hooks;
    struct history_query query; /* the owner sets its `session` and `commands` */
    char search[HISTORY_SEARCH_MAX + 1];
    struct history_item *lines; /* with escaped strings */
    int count;
    struct pager_list at;        /* as indexes into `lines` */
    bool more_newer, more_older; /* there may be lines beyond those in memory */
};

/* What the browser asks of its caller, which reads the store. A hook that fails
 * says why in *e, which the browser shows. One that succeeds must leave *e alone. */
struct history_hooks {
    void *arg;
    /* Call history_list_add for each item that matches, oldest first. */
    bool (*list)(void *arg, const struct history_query *query, struct history_list *list,
                 struct err *e);
    /* Fill in the details of a decision, or of the session if `decision` is 0. */
    bool (*describe)(void *arg, int64_t session, int64_t decision, struct history_details *details,
                     struct err *e);
    bool (*forget)(void *arg, int64_t rule_id, struct err *e);
    /* Show the recorded screen at that decision until the person leaves it, or say why not. */
    bool (*show_screen)(void *arg, int64_t decision, struct err *e);
    /* Likewise, the session's steps with its questions. */
    bool (*show_steps)(void *arg, int64_t session, struct err *e);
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

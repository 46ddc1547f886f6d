/* tui/history/source.h - what the history browser asks of its caller, which reads the store. */
#pragma once

#include "util/err.h"
#include "util/strv.h"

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

struct history_list;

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
};

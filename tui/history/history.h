/* tui/history/history.h - the full-screen browser of sessions and their decisions.
 * Trusts:   the keyboard. No string from a hook.
 * Promises: it holds a few screens of a list, however long the list is. */
#pragma once

#include "util/err.h"
#include "util/strv.h"

/* A line of a list: a session or a decision. */
struct history_item {
    int64_t id;       /* positive, and higher for a later one */
    const char *wide; /* the line */
    const char *narrow;
    bool stopped;    /* something was denied */
    bool remembered; /* it has a rule to forget */
};

struct history_query {
    int64_t session;    /* whose decisions; or 0 for the sessions themselves */
    const char *search; /* or NULL */
    bool commands;      /* with those that no rule singled out */
    int64_t from;       /* the `most` ids up to and with this one, */
    bool newer;         /* or else the `most` after it */
    int64_t most;
};

struct history_details {
    struct strv fields; /* a label, its text, the next label... */
    int64_t rule_id;    /* the remembered rule behind it, or 0 */
    char *rule;
};

struct history_list;

struct history_hooks {
    void *arg;
    /* Calls history_add for each match, oldest first. */
    bool (*list)(void *arg, const struct history_query *query, struct history_list *list,
                 struct err *e);
    /* Of a decision, or with 0 of the session. */
    bool (*describe)(void *arg, int64_t session, int64_t decision, struct history_details *details,
                     struct err *e);
    bool (*forget)(void *arg, int64_t rule_id, struct err *e);
    /* Show the screen at that decision until the person leaves it, or say why there is none. */
    bool (*show_screen)(void *arg, int64_t decision, struct err *e);
};

/* Copies the item. */
void history_add(struct history_list *list, const struct history_item *item);

/* Take the terminal until the person leaves. It starts in `session`, or with 0 at the list. */
MUST_USE bool history_browse(const struct history_hooks *hooks, int64_t session, struct err *e);

/* tui/inbox/inbox.h - the inbox's screen: the live screen of tui/live/tui.h, with a list of runs
 * below the pane, and the chosen run's screen in the agent's place. So a question is shown and
 * answered by the same code as in its own run.
 * Promises: while the pane shows a question, the run that asks it is the chosen one. */
#pragma once

#include "policy/types/run.h"
#include "tui/live/tui.h"

/* Strings are not escaped. */
struct inbox_run {
    char *session, *project, *workspace, *command;
    struct run_state state;
    struct queue questions;
    char *picture; /* output that draws its screen; or NULL */
    int rows, cols;
    bool drawn; /* whoever changes the picture or the activity clears this */
    struct inbox_run *next;
};

/* The owner fills in the first group, and the rest start as zero. */
struct inbox {
    struct inbox_run *runs; /* oldest first */
    void *arg;
    void (*chose)(void *arg); /* `chosen` has changed */
    void (*quit)(void *arg);

    struct tui *tui;
    struct inbox_run *chosen; /* or NULL; the owner clears it before it frees that run */
    struct run_list list;
    struct term *term; /* holds the chosen run's picture */
    int top;           /* the first run in sight */
};

/* Of `config`, this needs `loop`, `prefix`, `hooks.answer` and `hung_up`. */
MUST_USE bool inbox_open(struct inbox *inbox, struct tui_config config, struct err *e);
/* The run that has this question open, or NULL. */
struct inbox_run *inbox_find_asker(const struct inbox *inbox, int64_t id);
void inbox_close(struct inbox *inbox);

/* supervisor/session/frontend.h - what the person sees of a run: the live screen, or without a
 * terminal, lines on stderr. Questions and notices go there, and the screen's requests go back to
 * the approvals queue and the publisher.
 * Runs in: the main thread's event loop. */
#pragma once

#include "supervisor/approvals/approvals.h"
#include "supervisor/session/notify.h"
#include "supervisor/session/pty_master.h"
#include "supervisor/session/streams.h"
#include "supervisor/session/watchers.h"
#include "tui/live/tui.h"

/* Start from {0}, and fill in the first group before frontend_open. The session creates and frees
 * what those pointers point to. */
struct frontend {
    struct approvals *approvals;
    struct publisher *publisher;
    struct pty_master *pty;    /* what the screen shows; NULL for a run with no screen */
    struct streams *streams;   /* where lines go in a run with no screen */
    struct recorder *recorder; /* or NULL */
    struct notifier *notifier; /* or NULL */
    bool nobody_to_ask;
    struct watchers watchers; /* it also holds the open questions */

    struct tui *tui;  /* the screen, while it is open */
    bool showing;     /* between frontend_open and frontend_close */
    struct strv held; /* notices that came while there was nowhere to show them */
};

/* The callbacks through which questions and notices reach the front end. */
struct approvals_view frontend_view(struct frontend *frontend);
/* Show a line to the person, or hold it until that is possible. `arg` is the struct frontend. */
void frontend_notice(void *arg, const char *text);
/* This may take the contents over. `arg` is the struct frontend. */
void frontend_show_changes(void *arg, struct changes *changes);
/* Say on stderr that a question waits, and how to answer it. */
void frontend_print_question(struct streams *streams, const struct question *question);

/* Start showing things. If there is a pty, open a screen from `config`, which gets its pty and its
 * hooks here. */
MUST_USE bool frontend_open(struct frontend *frontend, struct tui_config config, struct err *e);
/* Give the terminal to the shell before the process stops, and take it back afterwards. */
void frontend_suspend(struct frontend *frontend);
void frontend_resume(struct frontend *frontend);
/* Read the last output and close the screen. Notices are held from then on. */
void frontend_close(struct frontend *frontend);
/* Print the notices that are held. */
void frontend_free(struct frontend *frontend);

/* tui/live/tui.h - the screen: the agent's terminal, the status line and the approval pane.
 * Runs in:  the main thread's event loop. It owns stdin, stdout, the pty master and SIGWINCH.
 * Trusts:   the keyboard. No byte from the pty, and no string in a question.
 * Promises: only the prefix followed by a typed key answers a question. */
#pragma once

#include <sys/ioctl.h>

#include "policy/types/decision.h"
#include "util/err.h"

struct tui;
struct event_base;
struct recorder;

/* A line of the `h` view. */
struct tui_decision {
    int64_t time_ms; /* since the epoch */
    enum kind kind;
    enum decision_result result;
    enum decider by;
    char *target;
    int64_t rule_id; /* what it remembered or was decided by, if that is still remembered; or 0 */
    char *rule;      /* that rule's text */
};

/* A line of the `p` view. */
struct tui_port {
    uint16_t number;
    bool listening, published;
};

struct tui_hooks {
    void *arg;
    void (*answer)(void *arg, int64_t id, const struct answer *answer);
    /* Asks for tui_show_decisions to be called, now or later. */
    void (*list_decisions)(void *arg);
    /* Forget a remembered rule, then list again. */
    void (*forget)(void *arg, int64_t rule_id);
    /* Asks for tui_show_ports to be called now. */
    void (*list_ports)(void *arg);
    /* Publish a port, or withdraw it. */
    bool (*publish)(void *arg, uint16_t port, bool wanted, struct err *e);
    /* The user's terminal is gone. */
    void (*hung_up)(void *arg);
    /* Ctrl-Z is on its way to the agent while a question is open. May be NULL. */
    void (*stop_typed)(void *arg);
};

struct tui_config {
    struct event_base *loop;
    int pty; /* the master; borrowed */
    const char *workspace;
    const char *network;       /* for the status line: "ask" */
    char prefix;               /* the key that goes with Ctrl, in lower case; 0 for the default */
    struct recorder *recorder; /* borrowed, or NULL */
    struct tui_hooks hooks;
};

struct tui *tui_open(const struct tui_config *config, struct err *e);
/* Read the pty to its end, restore the terminal, and leave the agent's output in it. */
void tui_close(struct tui *tui);
/* Give the terminal back, before the process stops. */
void tui_suspend(struct tui *tui);
/* After any stop: take the terminal and redraw, now or once we are in the foreground. */
void tui_resume(struct tui *tui);

/* A question is borrowed from opened until closed. */
void tui_question_opened(struct tui *tui, const struct question *question);
void tui_question_reworded(struct tui *tui, const struct question *question);
void tui_question_closed(struct tui *tui, const struct question *question,
                         const struct answer *answer);
void tui_notice(struct tui *tui, const char *text);
/* Newest first. Copied. */
void tui_show_decisions(struct tui *tui, const struct tui_decision *decisions, size_t count);
/* The same for ports. The status line names the published ones. */
void tui_show_ports(struct tui *tui, const struct tui_port *ports, size_t count);

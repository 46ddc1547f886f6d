/* supervisor/session/shells.h - the run's part in `agentsup shell`: have pid 1 start a second
 * command, and give its seccomp listener to the gate. See sandbox/enter/shell.h.
 * Runs in: the main thread's event loop. It never waits for the sandbox. */
#pragma once

#include "supervisor/gate/gate.h"

struct event;

/* The owner fills in the first four members, and the rest start as zero. */
struct shells {
    struct event_base *loop;
    const struct sandbox *sandbox;
    struct gate *gate;
    struct services *services;
    struct starting_shell {
        struct shells *all;
        struct event *listener_sent; /* NULL if this one is free */
    } starting[GATE_SHELLS_MAX];
};

/* A `shell` of struct control_run. */
bool shells_open(struct shells *shells, int client, struct err *e);
void shells_stop(struct shells *shells);

/* supervisor/gate/gate.h - receive the sandbox's paused calls, on a thread of its own.
 * The gate has three layers, and includes go only down them. broker/ acts on a call and answers it.
 * judge/ tells the broker to allow, deny or wait. call/ describes a call, its caller and its paths.
 * Promises: every call is answered, and an error while deciding denies. A call that needs a person,
 *           git or a slow copy is set aside, so it holds up no other call.
 * docs/internals/architecture.md lists the few things for which the thread itself waits. */
#pragma once

#include "supervisor/approvals/approvals.h"
#include "supervisor/net/net.h"
#include "supervisor/sandbox/sandbox.h"

struct broker;
struct gate;
struct observer;
struct services;

enum {
    GATE_SHELLS_MAX = 16 /* at once */
};

/* Everything here outlives the gate. */
struct gate_config {
    const struct project *project;
    const struct policy *policy;
    const struct sandbox *sandbox;
    struct approvals *approvals;
    struct net *net;
    struct services *services;
    const struct observer *observer;
};

/* The seccomp program for the sandbox. The caller frees filter->filter. */
MUST_USE bool gate_filter(struct sock_fprog *filter, struct err *e);

struct gate *gate_start(const struct gate_config *config, struct err *e);
/* Only the gate's thread may use it, but for the mailbox of its context. */
struct broker *gate_broker(struct gate *gate);
/* While the gate is held, every new call stays paused. */
void gate_hold(struct gate *gate, bool held);
/* Serve one more seccomp listener, which the gate takes over, until its last process has ended. */
void gate_add_shell(struct gate *gate, int listener);
size_t gate_shell_count(const struct gate *gate);
/* Close the questions that the remembered rules now answer. */
void gate_rules_changed(struct gate *gate);
/* Once the sandbox has ended, call gate_stop, then net_stop and approvals_stop, then gate_free. */
void gate_stop(struct gate *gate);
void gate_free(struct gate *gate);

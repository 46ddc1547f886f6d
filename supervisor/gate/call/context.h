/* supervisor/gate/call/context.h - what every layer of the gate needs to know about the run. */
#pragma once

#include "supervisor/approvals/approvals.h"
#include "supervisor/gate/call/folder_cache.h"
#include "supervisor/gate/call/loop.h"
#include "supervisor/gate/call/zones.h"
#include "supervisor/gate/process/agent_commands.h"
#include "supervisor/net/net.h"

/* Whoever shows the work as it goes on. These are called on the gate's thread, and must not block.
 */
struct observer {
    void *arg;
    void (*changed)(void *arg); /* the journal has grown */
    /* The other two are NULL in a run with no screen. */
    void (*started)(void *arg, const struct caller *caller, const char *command);
    /* A file is closed whose content did not exist yet when the person allowed it. */
    void (*written)(void *arg, const char *path, ticket_t ticket);
};

struct context {
    /* These do not change while the gate runs, so any thread may use them. */
    const struct project *project;
    const struct policy *policy;
    const struct sandbox *sandbox;
    struct approvals *approvals;
    struct net *net;
    int own_fds; /* the supervisor's /proc/self/fd */
    uid_t user;
    struct services *services; /* may be NULL */
    const struct observer *observer;

    /* These belong to the gate's thread, except where their headers say otherwise. */
    struct loop loop;
    struct zones *zones;
    struct callers callers;
    struct folder_cache folders;
    struct agent_commands commands;
    struct call *retries; /* calls to run again at the next tick */
    unsigned noticed;     /* the `enum notice` bits that have been shown */
};

/* Things that the person is told at most once in a run. */
enum notice {
    NOTICE_LONG_PATH = 1 << 0,
    NOTICE_SET_ID = 1 << 1,
    NOTICE_LANDLOCK = 1 << 2,
    NOTICE_NO_UNDO = 1 << 3,
};

/* True only the first time that it is called for a notice. */
static inline bool notice_is_new(struct context *context, enum notice notice)
{
    bool is_new = !(context->noticed & notice);
    context->noticed |= notice;
    return is_new;
}

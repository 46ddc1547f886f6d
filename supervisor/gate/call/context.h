/* supervisor/gate/call/context.h - what the parts of the gate share. Gate thread only, unless
 * marked. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "supervisor/gate/call/fd_reserve.h"
#include "supervisor/gate/call/proc.h"
#include "supervisor/gate/gate.h"
#include "supervisor/git/git.h"
#include "util/os/mailbox.h"

/* Something in the gate's epoll set: a pidfd, and what to do when its process has ended. */
struct watch {
    void (*ended)(struct watch *watch);
    void *owner;
    int pidfd;
};

struct gate {
    /* Any thread may use these. */
    struct gate_config config;
    struct mailbox *mailbox;
    struct ownership *ownership;
    struct git *git;
    int own_fds; /* our /proc/self/fd */
    uid_t user;
    atomic_bool stopping;

    pthread_t thread;
    int epoll;
    bool kernel_guards_sockets; /* Landlock refuses the unix sockets of the host */
    int64_t tick_ms;            /* when the next tick is due; 0 for never */
    struct fd_reserve fd_reserve;
    int64_t called_ms;
    uint64_t streak; /* calls since the last lull */
    struct zones *zones;
    struct worker *git_worker; /* asks git about one file */
    char *session;
    struct journal_writer *journal;
    bool told_of_undo, told_of_depth, told_of_set_id, told_of_landlock;
    struct worker *copy_worker;  /* makes large copies for undo */
    struct worker *scan_worker;  /* walks trees for a parked call */
    struct worker *count_worker; /* walks trees for an open question */
    struct caller *callers;
    size_t callers_bytes; /* in their arguments */
    struct takeover {
        pid_t tgid; /* a thread other than its first has begun an exec */
        struct image image;
    } takeovers[64];
    size_t takeover_count;
    struct call *waiting; /* parked on something other than a question */
    struct grant *grants;
    struct grant *last_answered; /* an ended copy, to recognise a loop by */
    struct log_batch *log_batches;
};

/* Watch the process `pid`. False when it has gone, or no descriptor is left. */
MUST_USE bool watch_start(struct gate *gate, struct watch *watch, pid_t pid);
void watch_stop(struct gate *gate, struct watch *watch);
/* Have the waiting calls and the counts looked at again, within `ms`. */
void gate_tick_within(struct gate *gate, int ms);

#include "supervisor/gate/call/loop.h"

#include <sys/epoll.h>
#include <sys/syscall.h>

#include "util/clock.h"
#include "util/fd.h"

bool watch_start(struct loop *loop, struct watch *watch, pid_t pid)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = watch};
    watch->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
    if (watch->pidfd >= 0 && epoll_ctl(loop->epoll, EPOLL_CTL_ADD, watch->pidfd, &event) < 0)
        fd_drop(&watch->pidfd);
    return watch->pidfd >= 0;
}

void watch_stop(struct loop *loop, struct watch *watch)
{
    if (watch->pidfd >= 0)
        epoll_ctl(loop->epoll, EPOLL_CTL_DEL, watch->pidfd, NULL);
    fd_drop(&watch->pidfd);
}

void watch_run_one(struct loop *loop)
{
    struct epoll_event event;
    if (epoll_wait(loop->epoll, &event, 1, 0) == 1) {
        struct watch *watch = event.data.ptr;
        watch->ended(watch->owner);
    }
}

void loop_tick_within(struct loop *loop, int ms)
{
    int64_t due = clock_steady_ms() + ms;
    if (!loop->tick_ms || due < loop->tick_ms)
        loop->tick_ms = due;
}

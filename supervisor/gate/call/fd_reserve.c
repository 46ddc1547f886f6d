#include "supervisor/gate/call/fd_reserve.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/call/caller.h"
#include "util/clock.h"

#define SPARE 32 /* for one call, the workers and an answer through the control socket */
#define TELL_AGAIN_MS 60000

/* The highest of the next `wanted` descriptors, or -1 when there are not that many. */
static int last_spare(const struct gate *gate, int wanted)
{
    int fds[SPARE], count = 0;
    while (count < wanted && (fds[count] = fcntl(gate->own_fds, F_DUPFD_CLOEXEC, 0)) >= 0)
        count++;
    int last = count == wanted ? fds[count - 1] : -1;
    while (count > 0)
        close(fds[--count]);
    return last;
}

/* The kernel gives out the lowest free number. So while the limit stays the same, it is enough to
 * see that the first of the top SPARE numbers is unused. */
static bool has_room(struct gate *gate, int wanted)
{
    struct fd_reserve *room = &gate->fd_reserve;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    int mark = (int)files.rlim_cur - SPARE;
    room->tight |=
        (room->limit && room->limit != files.rlim_cur) || mark < SPARE || fcntl(mark, F_GETFD) >= 0;
    room->limit = files.rlim_cur;
    if (!room->tight)
        return true;

    int last = last_spare(gate, wanted);
    room->tight = last < 0 || last >= mark - SPARE;
    if (last >= 0)
        return true;
    caller_forget(gate, 0);
    return last_spare(gate, wanted) >= 0;
}

void fd_reserve_refuse(struct call *call)
{
    struct fd_reserve *room = &call->gate->fd_reserve;
    /* These are only taken note of, and no program expects umask to fail. */
    if (call->row->handle == handle_umask || call->row->handle == handle_listen) {
        caller_forget(call->gate, 0);
        call_continue_in_kernel(call);
        return;
    }
    if (!room->told_ms || clock_steady_ms() - room->told_ms > TELL_AGAIN_MS) {
        room->told_ms = clock_steady_ms();
        approvals_notify(call->gate->config.approvals,
                         "out of file descriptors (the limit is %llu), so changes, commands and "
                         "connections fail: answer open questions, or raise it with `prlimit --pid "
                         "%d --nofile=%llu`",
                         (unsigned long long)room->limit, (int)getpid(),
                         (unsigned long long)room->limit + 4096);
    }
    call_reply_errno(call, ENFILE);
}

bool fd_reserve_admit(struct call *call)
{
    /* Waiting calls may be what fills the table, and their answers must still take effect. */
    if (has_room(call->gate, call->has_waited ? SPARE / 2 : SPARE))
        return true;
    fd_reserve_refuse(call);
    return false;
}

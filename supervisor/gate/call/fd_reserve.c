#include "supervisor/gate/call/fd_reserve.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/clock.h"

#define SPARE 32 /* for one call, the workers and an answer through the control socket */
#define BURST_CALLS_UNCHECKED 31 /* if there is room for them all */
#define TELL_AGAIN_MS 60000

/* The highest of the next `wanted` free descriptors, or -1 when there are not that many. */
static int last_spare(const struct context *context, int wanted)
{
    int fds[SPARE], count = 0;
    while (count < wanted && (fds[count] = fcntl(context->own_fds, F_DUPFD_CLOEXEC, 0)) >= 0)
        count++;
    int last = count == wanted ? fds[count - 1] : -1;
    while (count > 0)
        close(fds[--count]);
    return last;
}

/* The kernel gives out the lowest free number. So while the limit stays the same, it is enough to
 * see that the first of the top SPARE numbers is unused. */
bool fd_reserve_has_room(struct fd_reserve *reserve, struct context *context, bool has_waited)
{
    if (context->loop.burst && reserve->unchecked-- > 0)
        return true;
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    int mark = (int)files.rlim_cur - SPARE;
    reserve->tight |= (reserve->limit && reserve->limit != files.rlim_cur) || mark < SPARE ||
                      fcntl(mark, F_GETFD) >= 0;
    reserve->limit = files.rlim_cur;
    int wide_mark = mark - BURST_CALLS_UNCHECKED * SPARE;
    bool roomy = context->loop.burst && !reserve->tight && wide_mark > SPARE &&
                 fcntl(wide_mark, F_GETFD) < 0;
    reserve->unchecked = roomy ? BURST_CALLS_UNCHECKED : 0;
    if (!reserve->tight)
        return true;
    folder_cache_clear(&context->folders);

    int wanted = has_waited ? SPARE / 2 : SPARE;
    int last = last_spare(context, wanted);
    reserve->tight = last < 0 || last >= mark - SPARE;
    if (last >= 0)
        return true;
    callers_forget(&context->callers, 0); /* each cached caller holds two descriptors */
    return last_spare(context, wanted) >= 0;
}

void fd_reserve_explain(struct fd_reserve *reserve, struct context *context)
{
    if (reserve->told_ms && clock_steady_ms() - reserve->told_ms <= TELL_AGAIN_MS)
        return;
    reserve->told_ms = clock_steady_ms();
    approvals_notify(context->approvals,
                     "out of file descriptors (the limit is %llu), so changes, commands and "
                     "connections fail: answer open questions, or raise it with `prlimit --pid "
                     "%d --nofile=%llu`",
                     (unsigned long long)reserve->limit, (int)getpid(),
                     (unsigned long long)reserve->limit + 4096);
}

#include "supervisor/gate/call/call.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/uio.h>
#include <utlist.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/cpu_pin.h"
#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/judge/facts/git_lookup.h"
#include "supervisor/gate/judge/prescan.h"
#include "util/fd.h"

#define RETRY_MS 10
#define PAGE 4096U                  /* no page is smaller */
#define ARG_BYTES_MAX (32U * 65536) /* the kernel's limit on one argument, with 64 KB pages */
#define ARGV_BYTES_MAX (6U << 20)   /* and on all of them */

int call_read(const struct call *call, uint64_t address, void *out, size_t count)
{
    struct iovec to = {out, count};
    struct iovec from = {(void *)(uintptr_t)address, count}; /* NOLINT(performance-no-int-to-ptr) */
    ssize_t got = process_vm_readv((pid_t)call->notif.pid, &to, 1, &from, 1, 0);
    if (got == (ssize_t)count)
        return 0;
    return got >= 0 || errno == EFAULT ? EFAULT : EPERM;
}

/* A stretch of guest memory, so that neighbouring strings cost one read. */
struct window {
    uint64_t start;
    size_t size;
    char bytes[PAGE];
};

/* Reads stop at the end of a page: the next one may not be mapped. */
static int read_string(const struct call *call, struct window *window, uint64_t address,
                       size_t most, struct buf *out)
{
    for (;;) {
        if (address - window->start >= window->size) {
            window->start = address;
            window->size = PAGE - address % PAGE;
            int error = call_read(call, address, window->bytes, window->size);
            if (error)
                return error;
        }
        size_t offset = address - window->start, left = window->size - offset;
        size_t length = strnlen(window->bytes + offset, left);
        buf_add(out, window->bytes + offset, length);
        if (out->len >= most)
            return ENAMETOOLONG;
        if (length < left)
            return 0;
        address += left;
    }
}

int call_read_argv(const struct call *call, uint64_t address, struct strv *argv)
{
    struct window window = {0};
    uint64_t pointers[64];
    size_t total = 0;
    while (address) {
        size_t count = (PAGE - address % PAGE) / sizeof pointers[0];
        count = count == 0 ? 1 : count > COUNT(pointers) ? COUNT(pointers) : count;
        int error = call_read(call, address, pointers, count * sizeof pointers[0]);
        if (error)
            return error;
        for (size_t i = 0; i < count; i++) {
            if (!pointers[i])
                return 0;
            OWNED_BUF word = {0};
            error = read_string(call, &window, pointers[i], ARG_BYTES_MAX, &word);
            total += word.len + 1 + sizeof pointers[0];
            if (error || total > ARGV_BYTES_MAX)
                return error && error != ENAMETOOLONG ? error : E2BIG;
            strv_add(argv, buf_str(&word));
        }
        address += count * sizeof pointers[0];
    }
    return 0;
}

static int decode(struct call *call)
{
    const struct call_row *row = call->row;
    const __u64 *args = call->notif.data.args;
    call->flags = row->fixed_flags | (row->flags ? (unsigned)args[row->flags - 1] : 0);
    call->value = row->value ? args[row->value - 1] : 0;

    struct window window = {0};
    for (size_t i = 0; i < COUNT(call->names); i++) {
        OWNED_BUF path = {0};
        if (row->path[i]) {
            int error = read_string(call, &window, args[row->path[i] - 1], PATH_MAX, &path);
            /* resolve_path refuses a long one, after the errors that the kernel puts first. */
            if (error && error != ENAMETOOLONG)
                return error;
        }
        call->names[i].dir = row->dir[i] ? (int)args[row->dir[i] - 1] : AT_FDCWD;
        call->names[i].path = buf_take(&path);
    }
    return 0;
}

void call_begin(struct gate *gate, const struct seccomp_notif *notif)
{
    struct call *call = xcalloc(1, sizeof *call);
    *call = (struct call){.gate = gate, .notif = *notif, .watch.pidfd = -1};
    for (size_t i = 0; i < call_row_count && !call->row; i++)
        if (call_rows[i].nr == notif->data.nr && call_rows[i].handle)
            call->row = &call_rows[i];

    int error = call->row ? decode(call) : ENOSYS;
    if (error)
        call_reply_errno(call, error);
    call_run(call);
}

void call_run(struct call *call)
{
    if (!call->answered && (call->gate->stopping || fd_reserve_admit(call))) {
        call->caller = call->gate->stopping ? NULL : caller_get(call->gate, (pid_t)call->notif.pid);
        if (call->caller && call_is_live(call))
            call->row->handle(call);
        else if (!call->caller && !call->gate->stopping && fd_ran_out(errno))
            fd_reserve_refuse(call);
        else
            call_reply_errno(call, EPERM);
        call->caller = NULL;
    }
    if (call->answered)
        call_free(call);
}

void calls_run(struct call *calls)
{
    while (calls) {
        struct call *call = calls;
        DL_DELETE(calls, call);
        call_run(call);
    }
}

void call_free(struct call *call)
{
    if (!call->answered)
        backup_failed(call);
    watch_stop(call->gate, &call->watch);
    prescan_free(call->prescan);
    backup_free(call->backup);
    lookup_free_all(call->lookups);
    free(call->config);
    if (call->unlogged)
        subject_free(call->unlogged);
    free(call->unlogged);
    free(call->names[0].path);
    free(call->names[1].path);
    free(call);
}

void call_park(struct call *call)
{
    DL_APPEND(call->gate->waiting, call);
}

void call_unpark(struct call *call)
{
    DL_DELETE(call->gate->waiting, call);
    call->retry = false;
}

void call_resume(struct call *call)
{
    call_unpark(call);
    call_run(call);
}

void call_retry_soon(struct call *call)
{
    call->retry = true;
    call_park(call);
    gate_tick_within(call->gate, RETRY_MS);
}

static int listener(const struct call *call)
{
    return call->gate->config.sandbox->listener;
}

bool call_is_live(const struct call *call)
{
    return ioctl(listener(call), SECCOMP_IOCTL_NOTIF_ID_VALID, &call->notif.id) == 0;
}

bool call_adopt_umask(struct call *call)
{
    if (!caller_adopt_umask(call->caller))
        call_reply_errno(call, EPERM);
    return !call->answered;
}

/* The only failure left is a caller that has died, which needs no answer. */
static void respond(struct call *call, struct seccomp_notif_resp response)
{
    response.id = call->notif.id;
    if (!call->gate->stopping)
        TEMP_FAILURE_RETRY(ioctl(listener(call), SECCOMP_IOCTL_NOTIF_SEND, &response));
    call->answered = true;
}

void call_reply_errno(struct call *call, int error)
{
    if (error)
        backup_failed(call);
    respond(call, (struct seccomp_notif_resp){.error = -error});
}

void call_continue_in_kernel(struct call *call)
{
    respond(call, (struct seccomp_notif_resp){.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE});
}

void call_reply_value(struct call *call, int value)
{
    respond(call, (struct seccomp_notif_resp){.val = value});
}

int call_inject(struct call *call, int fd, bool cloexec, bool answer)
{
    struct seccomp_notif_addfd add = {
        .id = call->notif.id,
        .srcfd = (unsigned)fd,
        .newfd_flags = cloexec ? O_CLOEXEC : 0,
    };
    /* Not SECCOMP_ADDFD_FLAG_SEND: if we are stopped or frozen while that waits, a kernel may count
     * the call as answered but drop the descriptor, so that the open returns 0. */
    struct cpu_pin cpu_pin;
    cpu_pin_begin(&cpu_pin, (pid_t)call->notif.pid);
    int number = (int)TEMP_FAILURE_RETRY(ioctl(listener(call), SECCOMP_IOCTL_NOTIF_ADDFD, &add));
    cpu_pin_end(&cpu_pin);
    if (answer && number >= 0)
        call_reply_value(call, number);
    return number;
}

#include "supervisor/gate/call/call.h"

#include <limits.h>
#include <sys/uio.h>
#include <utlist.h>

#define RETRY_MS 10
#define PATH_USUAL 256
#define PAGE 4096U /* no page is smaller, so a read that stays within one cannot fail halfway */
#define ARG_BYTES_MAX (32U * 65536) /* the kernel's limit on one argument, with 64 KB pages */
#define ARGV_BYTES_MAX (6U << 20)   /* the kernel's limit on all arguments together */

int call_read(const struct call *call, uint64_t address, void *out, size_t count)
{
    struct iovec to = {out, count};
    struct iovec from = {(void *)(uintptr_t)address, count}; /* NOLINT(performance-no-int-to-ptr) */
    ssize_t got = process_vm_readv((pid_t)call->notif.pid, &to, 1, &from, 1, 0);
    if (got == (ssize_t)count)
        return 0;
    return got >= 0 || errno == EFAULT ? EFAULT : EPERM;
}

/* The part of the caller's memory that was read last, so that neighbouring strings cost one read.
 */
struct window {
    uint64_t start;
    size_t size, first_read; /* the latter is enough for most strings */
    char *bytes;             /* has room for a page */
};

/* Each read stops at the end of a page, because the next page may not be mapped. */
static int read_string(const struct call *call, struct window *window, uint64_t address,
                       size_t most, struct buf *out)
{
    for (;;) {
        if (address - window->start >= window->size) {
            window->start = address;
            window->size = PAGE - address % PAGE;
            if (!out->len && window->size > window->first_read)
                window->size = window->first_read;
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
    char bytes[PAGE];
    struct window window = {.first_read = PAGE, bytes};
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

int call_read_paths(struct call *call, const __u64 *addresses[static 2])
{
    static char bytes[PAGE]; /* the hardening flags would zero a stack buffer for every call */
    struct window window = {.first_read = PATH_USUAL, bytes};
    for (size_t i = 0; i < COUNT(call->names); i++) {
        struct buf path = {0};
        int error = addresses[i] ? read_string(call, &window, *addresses[i], PATH_MAX, &path) : 0;
        call->names[i].path = buf_take(&path);
        if (error && error != ENAMETOOLONG)
            return error;
    }
    return 0;
}

bool call_is_live(const struct call *call)
{
    return seccomp_notify_id_valid(call->listener, call->notif.id) == 0;
}

void call_retry_soon(struct call *call)
{
    DL_APPEND(call->context->retries, call);
    loop_tick_within(&call->context->loop, RETRY_MS);
}

void calls_run(struct call *calls)
{
    while (calls) {
        struct call *call = calls;
        DL_DELETE(calls, call);
        call->run(call);
    }
}

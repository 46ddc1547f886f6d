/* supervisor/gate/filter.c - turn the table of calls into a seccomp program.
 * It bisects on the call's number, and only then loads an argument. So the kernel can tell at the
 * start which calls are always allowed, and never runs the program for those. */
#include <linux/audit.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sys/syscall.h>

#include "supervisor/gate/gate.h"
#include "supervisor/gate/syscall_table.h"
#include "util/fd.h"
#include "util/os/landlock.h"

#if defined(__x86_64__)
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#elif defined(__AARCH64EL__)
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#else
#error "the filter knows x86-64 and little-endian aarch64"
#endif

#define LOAD(member) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, member))
/* The lower half: the kernel ignores the rest of these arguments, so the filter must too. */
#define LOAD_ARG(position)                                                                         \
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS,                                                             \
             offsetof(struct seccomp_data, args) + (position) * sizeof(uint64_t))
/* `yes` and `no` are numbers of instructions to skip. */
#define IF(test, value, yes, no) BPF_JUMP(BPF_JMP | BPF_##test | BPF_K, value, yes, no)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define FAIL(error) RETURN(SECCOMP_RET_ERRNO | (error))

/* Requests are told by type and number, without their size, and are listed in rising order. */
#define REQUEST(type, number) ((type) << 8 | (number))
#define REFUSE_REQUESTS(first, last) IF(JGE, first, 1, 0), ALLOW, IF(JGT, last, 1, 0), FAIL(EPERM)
#define REFUSE_OF(type, first, last) REFUSE_REQUESTS(REQUEST(type, first), REQUEST(type, last))

#define STEPS_MAX 51
#define LINEAR_MAX 4

/* What is done about one call. Every way through `steps` returns. */
struct check {
    int nr;
    uint8_t length;
    struct sock_filter steps[STEPS_MAX];
};

#define CHECK(number, ...)                                                                         \
    {                                                                                              \
        number, sizeof((struct sock_filter[]){__VA_ARGS__}) / sizeof(struct sock_filter),          \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

static const struct check by_value[] = {
    /* Some file systems change names or contents through a descriptor that only reads, which
     * neither the broker nor Landlock sees. */
    CHECK(SYS_ioctl, LOAD_ARG(1), BPF_STMT(BPF_ALU | BPF_AND | BPF_K, REQUEST(0xff, 0xff)),
          REFUSE_REQUESTS(TIOCSTI, TIOCSTI), REFUSE_REQUESTS(TIOCLINUX, TIOCLINUX),
          /* fscrypt's policy and keys, and enabling verity */
          REFUSE_OF('f', 19, 19), REFUSE_OF('f', 23, 25), REFUSE_OF('f', 133, 133),
          /* btrfs, but for FICLONE, FICLONERANGE, FS_IOC_GETFSLABEL and FIDEDUPERANGE */
          REFUSE_OF(0x94, 0, 8), REFUSE_OF(0x94, 10, 12), REFUSE_OF(0x94, 14, 48),
          REFUSE_OF(0x94, 50, 53), REFUSE_OF(0x94, 55, 255),
          /* bcachefs and f2fs */
          REFUSE_OF(0xbc, 0, 255), REFUSE_OF(0xf5, 0, 255), ALLOW),
    CHECK(SYS_socket, LOAD_ARG(0), IF(JEQ, AF_UNIX, 5, 0), IF(JEQ, AF_INET, 4, 0),
          IF(JEQ, AF_INET6, 3, 0), IF(JEQ, AF_NETLINK, 0, 3), LOAD_ARG(2),
          IF(JEQ, NETLINK_ROUTE, 0, 1), ALLOW, FAIL(EAFNOSUPPORT)),
    CHECK(SYS_socketpair, LOAD_ARG(0), IF(JEQ, AF_UNIX, 0, 1), ALLOW, FAIL(EAFNOSUPPORT)),
};

static struct check check_of(const struct call_row *row)
{
    uint32_t action =
        row->handle ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | (uint32_t)row->refuse;
    /* openat2 keeps its flags in memory, where a harmless open that we let through can turn into
     * O_RDONLY|O_TRUNC. Older Landlock would not stop that. */
    if (row->nr == SYS_openat2 && landlock_abi() < LANDLOCK_ABI_TRUNCATE)
        action = SECCOMP_RET_ERRNO | ENOSYS;
    if (!row->when_bits)
        return (struct check)CHECK(row->nr, RETURN(action));
    return (struct check)CHECK(row->nr, LOAD_ARG(row->flags - 1U), IF(JSET, row->when_bits, 0, 1),
                               RETURN(action), ALLOW);
}

static void add_step(struct buf *program, struct sock_filter step)
{
    buf_add(program, &step, sizeof step);
}

/* `checks` are in order of number. False if a jump would be too long. */
/* NOLINTNEXTLINE(misc-no-recursion): it halves */
static bool add_search(struct buf *program, const struct check *checks, size_t count)
{
    if (count <= LINEAR_MAX) {
        for (const struct check *check = checks; check < checks + count; check++) {
            add_step(program, (struct sock_filter)IF(JEQ, (uint32_t)check->nr, 0, check->length));
            buf_add(program, check->steps, check->length * sizeof *check->steps);
        }
        add_step(program, (struct sock_filter)ALLOW);
        return true;
    }
    size_t half = count / 2;
    OWNED_BUF lower = {0};
    if (!add_search(&lower, checks, half) || lower.len / sizeof(struct sock_filter) > UINT8_MAX)
        return false;
    uint8_t skip = (uint8_t)(lower.len / sizeof(struct sock_filter));
    add_step(program, (struct sock_filter)IF(JGE, (uint32_t)checks[half].nr, skip, 0));
    buf_add(program, lower.data, lower.len);
    return add_search(program, checks + half, count - half);
}

static int by_number(const void *a, const void *b)
{
    return ((const struct check *)a)->nr - ((const struct check *)b)->nr;
}

bool gate_filter(struct sock_fprog *filter, struct err *e)
{
    /* The second test also covers x32, whose numbers are high. */
    static const struct sock_filter refuse_unknown[] = {
        LOAD(arch), IF(JEQ, NATIVE_ARCH, 0, 2), LOAD(nr), IF(JGT, NEWEST_CALL, 0, 1), FAIL(ENOSYS),
    };
    size_t count = call_row_count + COUNT(by_value);
    OWNED struct check *checks = xcalloc(count, sizeof *checks);
    for (size_t i = 0; i < count; i++)
        checks[i] = i < call_row_count ? check_of(&call_rows[i]) : by_value[i - call_row_count];
    qsort(checks, count, sizeof *checks, by_number);
    for (size_t i = 1; i < count; i++)
        if (checks[i].nr == checks[i - 1].nr)
            return err_set(e, 0, "build the seccomp filter: call %d is listed twice", checks[i].nr);

    OWNED_BUF program = {0};
    buf_add(&program, refuse_unknown, sizeof refuse_unknown);
    if (!add_search(&program, checks, count))
        return err_set(e, 0, "build the seccomp filter: too many calls are listed");
    filter->len = (unsigned short)(program.len / sizeof(struct sock_filter));
    filter->filter = (void *)buf_take(&program);
    return true;
}

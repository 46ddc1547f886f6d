/* supervisor/gate/filter.c - have libseccomp build the sandbox's filter from the table of calls.
 * The program is exported, and the sandbox loads it with seccomp(2) itself, because libseccomp 2.5
 * cannot set SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV. Without that flag, a signal would make the
 * broker carry a call out twice.
 * Every argument is compared under a mask. The kernel ignores the upper half of these arguments, so
 * a comparison of all 64 bits could be dodged by setting one of those. */
#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/syscall.h>

#include "supervisor/gate/gate.h"
#include "supervisor/gate/syscall_table.h"
#include "util/fd.h"
#include "util/os/landlock.h"

/* A call that is refused when one of its arguments, under a mask, lies in a range. */
struct refused_range {
    int nr, error;
    unsigned arg, mask, first, last;
    unsigned family; /* if not 0, only when argument 0 is this socket family */
};

/* An ioctl is told by its type and number, whatever size and direction it states. */
#define IOCTLS(type, first, last)                                                                  \
    {                                                                                              \
        SYS_ioctl, EPERM, 1, 0xffff, (type) << 8 | (first), (type) << 8 | (last), 0                \
    }
/* One byte is enough, since the kernel itself refuses a family or netlink protocol above 255. */
#define FAMILIES(nr, first, last)                                                                  \
    {                                                                                              \
        nr, EAFNOSUPPORT, 0, 0xff, first, last, 0                                                  \
    }

static const struct refused_range refused_ranges[] = {
    /* These type into a terminal. */
    IOCTLS('T', _IOC_NR(TIOCSTI), _IOC_NR(TIOCSTI)),
    IOCTLS('T', _IOC_NR(TIOCLINUX), _IOC_NR(TIOCLINUX)),

    /* The rest change names or contents through a descriptor that only reads, which neither the
     * broker nor Landlock sees. First fscrypt's policy, its keys, and enabling verity. */
    IOCTLS('f', 19, 19),
    IOCTLS('f', 23, 25),
    IOCTLS('f', 133, 133),
    /* All of btrfs, except FICLONE, FICLONERANGE, FS_IOC_GETFSLABEL and FIDEDUPERANGE. */
    IOCTLS(0x94, 0, 8),
    IOCTLS(0x94, 10, 12),
    IOCTLS(0x94, 14, 48),
    IOCTLS(0x94, 50, 53),
    IOCTLS(0x94, 55, 255),
    /* All of bcachefs and f2fs. */
    IOCTLS(0xbc, 0, 255),
    IOCTLS(0xf5, 0, 255),

    /* Only unix, inet, inet6 and route netlink sockets are left. The network namespace confines
     * those, but not every other family: vsock, for one, reaches the hypervisor. */
    FAMILIES(SYS_socket, 0, AF_UNIX - 1),
    FAMILIES(SYS_socket, AF_INET + 1, AF_INET6 - 1),
    FAMILIES(SYS_socket, AF_INET6 + 1, AF_NETLINK - 1),
    FAMILIES(SYS_socket, AF_NETLINK + 1, 255),
    {SYS_socket, EAFNOSUPPORT, 2, 0xff, NETLINK_ROUTE + 1, 255, AF_NETLINK},
    FAMILIES(SYS_socketpair, 0, AF_UNIX - 1),
    FAMILIES(SYS_socketpair, AF_UNIX + 1, 255),
};

/* Refuses every call that is newer than the table. libseccomp has no rule for a range of call
 * numbers, so these three instructions go in front of its program. */
static const struct sock_filter refuse_newer_calls[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
    BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, NEWEST_CALL, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
};

/* The functions below return 0 or a negative errno, as libseccomp does. */

/* A masked comparison can match only an aligned block of values, so a range takes several. */
static int add_range(scmp_filter_ctx ctx, const struct refused_range *range)
{
    int result = 0;
    for (unsigned at = range->first, size; !result && at <= range->last; at += size) {
        for (size = 1; at % (2 * size) == 0 && at + 2 * size - 1 <= range->last;)
            size *= 2;
        const struct scmp_arg_cmp tests[] = {
            SCMP_CMP(range->arg, SCMP_CMP_MASKED_EQ, range->mask & ~(size - 1), at),
            SCMP_A0(SCMP_CMP_MASKED_EQ, 0xff, range->family),
        };
        result = seccomp_rule_add_array(ctx, SCMP_ACT_ERRNO(range->error), range->nr,
                                        range->family ? 2 : 1, tests);
    }
    return result;
}

static int add_row(scmp_filter_ctx ctx, const struct call_row *row)
{
    uint32_t action = row->type ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(row->refuse);
    /* openat2 keeps its flags in memory. After the broker has let a harmless open continue, another
     * thread can turn it into O_RDONLY|O_TRUNC, which older Landlock does not stop. */
    if (row->nr == SYS_openat2 && landlock_abi() < LANDLOCK_ABI_TRUNCATE)
        action = SCMP_ACT_ERRNO(ENOSYS);
    if (row->when_path)
        return seccomp_rule_add(ctx, action, row->nr, 1,
                                SCMP_CMP(row->path[0] - 1U, SCMP_CMP_NE, 0, 0));
    int result = row->when_bits ? 0 : seccomp_rule_add(ctx, action, row->nr, 0);
    for (unsigned bit = 1; !result && bit; bit <<= 1)
        if (row->when_bits & bit)
            result = seccomp_rule_add(ctx, action, row->nr, 1,
                                      SCMP_CMP(row->flags - 1U, SCMP_CMP_MASKED_EQ, bit, bit));
    return result;
}

static int export_filter(scmp_filter_ctx ctx, int fd)
{
    /* The calls of another ABI, such as i386, have other numbers and would pass every rule. */
    int result = seccomp_attr_set(ctx, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
    if (!result) /* level 2 finds a call's number by a binary search */
        result = seccomp_attr_set(ctx, SCMP_FLTATR_CTL_OPTIMIZE, 2);
    for (size_t i = 0; !result && i < call_row_count; i++)
        result = add_row(ctx, &call_rows[i]);
    for (size_t i = 0; !result && i < COUNT(refused_ranges); i++)
        result = add_range(ctx, &refused_ranges[i]);
    return result ? result : seccomp_export_bpf(ctx, fd);
}

bool gate_filter(struct sock_fprog *filter, struct err *e)
{
    /* A pipe holds the whole program, and unlike a file it is not held to RLIMIT_FSIZE. */
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return err_set(e, errno, "build the seccomp filter");
    OWNED_FD reader = ends[0];
    /* libseccomp is told that the kernel has user notification, and does not probe for it. If it is
     * missing, loading the filter fails, with advice on how to get it. */
    seccomp_api_set(5);
    scmp_filter_ctx ctx = seccomp_init(SCMP_ACT_ALLOW);
    int result = ctx ? export_filter(ctx, ends[1]) : -ENOMEM;
    seccomp_release(ctx);
    close(ends[1]);

    OWNED_BUF program = {0};
    buf_add(&program, refuse_newer_calls, sizeof refuse_newer_calls);
    if (result || !fd_read_all(reader, BPF_MAXINSNS * sizeof(struct sock_filter), &program))
        return err_set(e, result ? -result : errno, "build the seccomp filter");
    filter->len = (unsigned short)(program.len / sizeof(struct sock_filter));
    filter->filter = (void *)buf_take(&program);
    return true;
}

/* supervisor/gate/filter.c - turn the table of calls into a seccomp program. */
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "supervisor/gate/calls.h"
#include "supervisor/gate/gate.h"
#include "util/fd.h"
#include "util/landlock.h"

/* The kernel ignores the upper half of these arguments, so the filter must too. */
#define INT_ARG_IS(position, value) SCMP_CMP(position, SCMP_CMP_MASKED_EQ, UINT32_MAX, value)

static int add_row(scmp_filter_ctx ctx, const struct call_row *row)
{
    uint32_t action = row->handle ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(row->refuse);
    /* openat2 keeps its flags in memory, where a harmless open that we let through can turn into
     * O_RDONLY|O_TRUNC. Older Landlock would not stop that. */
    if (row->nr == SYS_openat2 && landlock_abi() < LANDLOCK_ABI_TRUNCATE)
        action = SCMP_ACT_ERRNO(ENOSYS);
    if (!row->when_bits)
        return seccomp_rule_add(ctx, action, row->nr, 0);

    int result = 0;
    for (unsigned bit = 1; bit && !result; bit <<= 1)
        if (row->when_bits & bit)
            result = seccomp_rule_add(ctx, action, row->nr, 1,
                                      SCMP_CMP(row->flags - 1U, SCMP_CMP_MASKED_EQ, bit, bit));
    return result;
}

static int limit_families(scmp_filter_ctx ctx, int nr)
{
    const uint32_t refuse = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    int result = seccomp_rule_add(ctx, refuse, nr, 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (unsigned family = 0; family < AF_NETLINK && !result; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            result = seccomp_rule_add(ctx, refuse, nr, 1, SCMP_A0(SCMP_CMP_EQ, family));
    return result ? result
                  : seccomp_rule_add(ctx, refuse, nr, 2, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
                                     SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE));
}

static int add_rules(scmp_filter_ctx ctx)
{
    static const unsigned typing_ioctls[] = {TIOCSTI, TIOCLINUX};
    int result = seccomp_attr_set(ctx, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS));
    for (size_t i = 0; i < call_row_count && !result; i++)
        result = add_row(ctx, &call_rows[i]);
    for (size_t i = 0; i < COUNT(typing_ioctls) && !result; i++)
        result = seccomp_rule_add(ctx, SCMP_ACT_ERRNO(EPERM), SYS_ioctl, 1,
                                  INT_ARG_IS(1, typing_ioctls[i]));
    if (!result)
        result = limit_families(ctx, SYS_socket);
    return result ? result
                  : seccomp_rule_add(ctx, SCMP_ACT_ERRNO(EAFNOSUPPORT), SYS_socketpair, 1,
                                     SCMP_A0(SCMP_CMP_NE, AF_UNIX));
}

static int export_rules(int fd)
{
    scmp_filter_ctx ctx = seccomp_init(SCMP_ACT_ALLOW);
    if (!ctx)
        return ENOMEM;
    int result = add_rules(ctx);
    if (!result)
        result = seccomp_export_bpf(ctx, fd);
    seccomp_release(ctx);
    return -result;
}

bool gate_filter(struct sock_fprog *filter, struct err *e)
{
    /* libseccomp has no ranges of call numbers. This also covers x32, whose numbers are high. */
    static const struct sock_filter refuse_newer[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, NEWEST_CALL, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
    };
    OWNED_FD fd = memfd_create("filter", MFD_CLOEXEC);
    if (fd < 0)
        return err_set(e, errno, "create a memory file for the seccomp filter");
    /* Left alone, libseccomp probes the kernel here. Loading the filter does that, and explains. */
    seccomp_api_set(5);
    int error = export_rules(fd);
    if (error)
        return err_set(e, error, "build the seccomp filter");

    OWNED_BUF program = {0};
    buf_add(&program, refuse_newer, sizeof refuse_newer);
    if (lseek(fd, 0, SEEK_SET) < 0 ||
        !fd_read_all(fd, BPF_MAXINSNS * sizeof refuse_newer[0], &program))
        return err_set(e, errno, "read the seccomp filter back");
    filter->len = (unsigned short)(program.len / sizeof refuse_newer[0]);
    filter->filter = (void *)buf_take(&program);
    return true;
}

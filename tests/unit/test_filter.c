/* The seccomp program, run by a small interpreter, against the same rules stated more simply. */
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "supervisor/gate/gate.h"
#include "supervisor/gate/syscall_table.h"
#include "tests/unit/unit.h"
#include "util/fd.h"
#include "util/os/landlock.h"

#define UPPER_HALF (UINT64_C(0xffffffff) << 32)
#define X32_BIT 0x40000000

struct trial {
    uint32_t action;
    unsigned steps;
    bool read_arguments;
};

static struct sock_fprog ours;
static struct buf reference;

static bool holds(const struct sock_filter *step, uint32_t value)
{
    switch (BPF_OP(step->code)) {
    case BPF_JEQ:
        return value == step->k;
    case BPF_JGT:
        return value > step->k;
    case BPF_JGE:
        return value >= step->k;
    default:
        assert_int_equal(BPF_OP(step->code), BPF_JSET);
        return value & step->k;
    }
}

static struct trial interpret(const struct sock_filter *step, const struct seccomp_data *call)
{
    struct trial trial = {.steps = 1};
    for (uint32_t value = 0; step->code != (BPF_RET | BPF_K); step++, trial.steps++) {
        if (step->code == (BPF_LD | BPF_W | BPF_ABS)) {
            memcpy(&value, (const char *)call + step->k, sizeof value);
            trial.read_arguments |= step->k >= offsetof(struct seccomp_data, instruction_pointer);
        } else if (step->code == (BPF_ALU | BPF_AND | BPF_K)) {
            value &= step->k;
        } else if (step->code == (BPF_JMP | BPF_JA)) {
            step += step->k;
        } else {
            assert_int_equal(BPF_CLASS(step->code), BPF_JMP);
            step += holds(step, value) ? step->jt : step->jf;
        }
    }
    trial.action = step->k;
    return trial;
}

static struct seccomp_data native_call(int nr)
{
    return (struct seccomp_data){.nr = nr, .arch = seccomp_arch_native()};
}

#define RULE(...) assert_int_equal(seccomp_rule_add(ctx, __VA_ARGS__), 0)

static void add_reference_row(scmp_filter_ctx ctx, const struct call_row *row)
{
    uint32_t action = row->type ? SCMP_ACT_NOTIFY : SCMP_ACT_ERRNO(row->refuse);
    if (row->nr == SYS_openat2 && landlock_abi() < LANDLOCK_ABI_TRUNCATE)
        action = SCMP_ACT_ERRNO(ENOSYS);
    if (row->when_path)
        RULE(action, row->nr, 1, SCMP_CMP(row->path[0] - 1U, SCMP_CMP_NE, 0, 0));
    else if (!row->when_bits)
        RULE(action, row->nr, 0);
    for (unsigned bit = 1; bit; bit <<= 1)
        if (row->when_bits & bit)
            RULE(action, row->nr, 1, SCMP_CMP(row->flags - 1U, SCMP_CMP_MASKED_EQ, bit, bit));
}

static int build_both(void **state)
{
    (void)state;
    const uint32_t no_family = SCMP_ACT_ERRNO(EAFNOSUPPORT);
    seccomp_api_set(5);
    scmp_filter_ctx ctx = seccomp_init(SCMP_ACT_ALLOW);
    for (size_t i = 0; i < call_row_count; i++)
        add_reference_row(ctx, &call_rows[i]);
    RULE(SCMP_ACT_ERRNO(EPERM), SYS_ioctl, 1, SCMP_A1(SCMP_CMP_EQ, TIOCSTI));
    RULE(SCMP_ACT_ERRNO(EPERM), SYS_ioctl, 1, SCMP_A1(SCMP_CMP_EQ, TIOCLINUX));
    RULE(no_family, SYS_socket, 1, SCMP_A0(SCMP_CMP_GT, AF_NETLINK));
    for (unsigned family = 0; family < AF_NETLINK; family++)
        if (family != AF_UNIX && family != AF_INET && family != AF_INET6)
            RULE(no_family, SYS_socket, 1, SCMP_A0(SCMP_CMP_EQ, family));
    RULE(no_family, SYS_socket, 2, SCMP_A0(SCMP_CMP_EQ, AF_NETLINK),
         SCMP_A2(SCMP_CMP_NE, NETLINK_ROUTE));
    RULE(no_family, SYS_socketpair, 1, SCMP_A0(SCMP_CMP_NE, AF_UNIX));

    struct err e;
    OWNED_FD fd = memfd_create("filter", MFD_CLOEXEC);
    bool built = seccomp_export_bpf(ctx, fd) == 0 && lseek(fd, 0, SEEK_SET) == 0 &&
                 fd_read_all(fd, SIZE_MAX, &reference) && gate_filter(&ours, &e);
    seccomp_release(ctx);
    return built ? 0 : -1;
}

static int free_both(void **state)
{
    (void)state;
    free(ours.filter);
    buf_free(&reference);
    return 0;
}

/* Also with the upper halves set, which the kernel ignores in every argument but a pointer. */
static void expect_agreement(struct seccomp_data call)
{
    uint32_t wanted = interpret((const void *)reference.data, &call).action;
    assert_int_equal(interpret(ours.filter, &call).action, wanted);
    for (size_t i = 0; i < COUNT(call.args); i++)
        call.args[i] |= UPPER_HALF;
    if (call.nr == SYS_utimensat)
        wanted = SECCOMP_RET_USER_NOTIF;
    assert_int_equal(interpret(ours.filter, &call).action, wanted);
}

TEST(every_call_and_flag_gets_libseccomps_verdict)
{
    for (int nr = 0; nr <= NEWEST_CALL; nr++) {
        expect_agreement(native_call(nr));
        for (unsigned bit = 0; bit < 6 * 32; bit++) {
            struct seccomp_data call = native_call(nr);
            call.args[bit / 32] = 1U << bit % 32;
            expect_agreement(call);
        }
    }
}

TEST(every_family_and_terminal_request_does_too)
{
    const int calls[] = {SYS_socket, SYS_socketpair, SYS_ioctl};
    for (size_t i = 0; i < COUNT(calls); i++) {
        struct seccomp_data call = native_call(calls[i]);
        for (call.args[0] = 0; call.args[0] < 64; call.args[0]++)
            for (call.args[1] = TCGETS; call.args[1] < TCGETS + 64; call.args[1]++)
                for (call.args[2] = 0; call.args[2] < MAX_LINKS; call.args[2]++)
                    expect_agreement(call);
    }
}

TEST(newer_calls_and_other_abis_do_not_exist)
{
    const struct seccomp_data calls[] = {
        native_call(NEWEST_CALL + 1),
        native_call(X32_BIT | SYS_read),
        native_call(-1),
        {.nr = SYS_read, .arch = SCMP_ARCH_X86},
        {.nr = SYS_read, .arch = SCMP_ARCH_ARM},
    };
    for (size_t i = 0; i < COUNT(calls); i++)
        assert_int_equal(interpret(ours.filter, &calls[i]).action, SECCOMP_RET_ERRNO | ENOSYS);
}

/* The kernel skips the program for a call that is allowed with no look at its arguments. */
TEST(only_listed_calls_run_the_program_and_briefly)
{
    for (int nr = 0; nr <= NEWEST_CALL; nr++) {
        bool tested = nr == SYS_ioctl || nr == SYS_socket || nr == SYS_socketpair;
        for (size_t i = 0; i < call_row_count; i++)
            tested |= call_rows[i].nr == nr && (call_rows[i].when_bits || call_rows[i].when_path);
        struct seccomp_data call = native_call(nr);
        struct trial trial = interpret(ours.filter, &call);
        assert_int_equal(trial.read_arguments, tested);
        /* libseccomp tries the values of an argument one after the other. */
        assert_in_range(trial.steps, 1, tested ? 70 : 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_call_and_flag_gets_libseccomps_verdict),
        cmocka_unit_test(every_family_and_terminal_request_does_too),
        cmocka_unit_test(newer_calls_and_other_abis_do_not_exist),
        cmocka_unit_test(only_listed_calls_run_the_program_and_briefly),
    };
    return cmocka_run_group_tests(tests, build_both, free_both);
}

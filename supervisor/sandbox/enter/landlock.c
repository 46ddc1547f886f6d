#include "supervisor/sandbox/enter/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include "supervisor/sandbox/enter/feature_errors.h"
#include "util/fd.h"

/* Newer than some kernel headers. */
#define RIGHT_REFER (1ULL << 13)
#define RIGHT_TRUNCATE (1ULL << 14)
#define RIGHT_RESOLVE_UNIX (1ULL << 16)
#define SCOPE_ABSTRACT_SOCKETS (1ULL << 0)
#define SCOPE_SIGNALS (1ULL << 1)

struct ruleset_attr {
    uint64_t handled_fs, handled_net, scoped;
};

/* MAKE_SOCK is left unhandled: bind() is not brokered, and must work in the workspace. */
#define FILE_RIGHTS (LANDLOCK_ACCESS_FS_WRITE_FILE | RIGHT_TRUNCATE)
#define SCRATCH_RIGHTS                                                                             \
    (FILE_RIGHTS | LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |                \
     LANDLOCK_ACCESS_FS_MAKE_DIR | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_FIFO |    \
     LANDLOCK_ACCESS_FS_MAKE_SYM | RIGHT_REFER)

/* The rights that are denied wherever no rule grants them. No rule grants making a device. Before
 * LANDLOCK_ABI_TRUNCATE, the gate alone stops truncation. */
static uint64_t handled_rights(int abi)
{
    uint64_t rights = SCRATCH_RIGHTS | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK;
    if (abi < LANDLOCK_ABI_TRUNCATE)
        rights &= ~RIGHT_TRUNCATE;
    /* Only agentsup's own sockets are granted this right, so a socket of the host in a shared tree
     * cannot be reached. The kernel still allows sockets that were made inside the sandbox. */
    if (abi >= LANDLOCK_ABI_SOCKETS)
        rights |= RIGHT_RESOLVE_UNIX;
    return rights;
}

bool landlock_check(struct err *e)
{
    int abi = landlock_abi();
    return abi >= LANDLOCK_ABI_LEAST ||
           feature_error_explain(e, FEATURE_LANDLOCK, abi < 0 ? errno : 0);
}

/* A rule covers everything below `path`, other mounts included. No symlink is followed, so an agent
 * cannot point a folder of its home at the workspace and have the rule land there. */
static bool grant(int ruleset, const char *path, uint64_t rights, struct err *e)
{
    OWNED_FD fd = symlink_chain_open(AT_FDCWD, path, O_PATH);
    struct landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = fd};
    if (fd < 0 || syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0)
        return err_set(e, errno, "let the sandbox write to %s", path);
    return true;
}

bool landlock_prepare(const struct plan *plan, int *ruleset, struct err *e)
{
    int abi = landlock_abi();
    struct ruleset_attr attr = {
        .handled_fs = handled_rights(abi),
        /* The command can then reach neither a process nor an abstract socket outside. */
        .scoped = abi >= LANDLOCK_ABI_SCOPES ? SCOPE_ABSTRACT_SOCKETS | SCOPE_SIGNALS : 0,
    };
    *ruleset = (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof attr, 0);
    if (*ruleset < 0)
        return feature_error_explain(e, FEATURE_LANDLOCK, errno);
    for (const struct zone *zone = plan->zones; zone < plan->zones + plan->zone_count; zone++)
        if (zone->kind == ZONE_FREE &&
            !grant(*ruleset, zone->path, SCRATCH_RIGHTS & attr.handled_fs, e))
            return false;
    /* Existing devices and files of /proc may be written. /dev gets no rule as a whole, because a
     * gated tree may lie in /dev/shm. */
    for (size_t i = 0; i < plan->entry_count; i++) {
        enum entry_kind kind = plan->entries[i].kind;
        if ((kind == ENTRY_DEVICE || kind == ENTRY_PTYS || kind == ENTRY_PROC) &&
            !grant(*ruleset, plan->entries[i].path, FILE_RIGHTS & attr.handled_fs, e))
            return false;
        if (kind == ENTRY_SOCKET && abi >= LANDLOCK_ABI_SOCKETS &&
            !grant(*ruleset, plan->entries[i].path, RIGHT_RESOLVE_UNIX, e))
            return false;
    }
    return true;
}

bool landlock_enforce(int ruleset, struct err *e)
{
    return syscall(SYS_landlock_restrict_self, ruleset, 0) == 0 ||
           feature_error_explain(e, FEATURE_LANDLOCK, errno);
}

/* A domain must restrict something, and on some kernels each one denies REFER unless a rule grants
 * it. So this one handles that right alone and grants it everywhere. No open asks for it. Abstract
 * sockets are not scoped, so the agent still reaches a server that a shell started. */
bool landlock_nest(struct err *e)
{
    struct ruleset_attr attr = {.handled_fs = RIGHT_REFER,
                                .scoped =
                                    landlock_abi() >= LANDLOCK_ABI_SCOPES ? SCOPE_SIGNALS : 0};
    OWNED_FD ruleset = (int)syscall(SYS_landlock_create_ruleset, &attr, sizeof attr, 0);
    if (ruleset < 0)
        return feature_error_explain(e, FEATURE_LANDLOCK, errno);
    return grant(ruleset, "/", RIGHT_REFER, e) && landlock_enforce(ruleset, e);
}

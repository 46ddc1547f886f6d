#include "supervisor/sandbox/add_tree.h"

#include <fcntl.h>
#include <sched.h>

#include "supervisor/sandbox/enter/mounts.h"
#include "supervisor/sandbox/enter/nodes.h"
#include "util/fd.h"
#include "util/os/namespace.h"

/* The children share our descriptors, and put what they make at these two numbers. */
struct adding {
    const struct plan *added;
    const struct entry *tree;
    int root;
    int detached, writable;
};

static bool give(int made, int number)
{
    OWNED_FD owned = made;
    return owned >= 0 && dup3(owned, number, O_CLOEXEC) >= 0;
}

static bool detach_tree(const void *arg)
{
    const struct adding *adding = arg;
    return unshare(CLONE_NEWNS) == 0 &&
           give(mounts_detach_tree(adding->added, adding->tree), adding->detached);
}

static bool detach_writable(const void *arg)
{
    const struct adding *adding = arg;
    return give(mounts_detach_writable(adding->root), adding->writable);
}

static bool attach(const void *arg)
{
    const struct adding *adding = arg;
    return mounts_attach(adding->detached, adding->root, adding->tree->path);
}

static bool make_names(const struct plan *now, const struct adding *adding)
{
    __attribute__((cleanup(nodes_close))) struct nodes nodes = {now, adding->writable,
                                                                .parent_fd = -1};
    struct stat st;
    for (size_t i = 0; i < adding->added->entry_count; i++) {
        const struct entry *entry = &adding->added->entries[i];
        if (entry->kind == ENTRY_SYMLINK && !plan_find(now, entry->path) &&
            !nodes_make(&nodes, entry))
            return false;
    }
    return fstat(adding->detached, &st) == 0 &&
           nodes_make_mount_point(&nodes, adding->tree->path, S_ISDIR(st.st_mode));
}

bool add_tree_mount(const struct sandbox *sandbox, struct plan *now, const struct plan *added,
                    const struct entry *tree, struct err *e)
{
    const int inside = CLONE_NEWUSER | CLONE_NEWNS, pidfd = sandbox->init_pidfd;
    OWNED_FD detached = open("/", O_PATH | O_CLOEXEC);
    OWNED_FD writable = open("/", O_PATH | O_CLOEXEC);
    struct adding adding = {added, tree, sandbox->root, detached, writable};
    if (detached < 0 || writable < 0 ||
        !namespace_run(pidfd, CLONE_NEWUSER, detach_tree, &adding) ||
        !namespace_run(pidfd, inside, detach_writable, &adding) || !make_names(now, &adding) ||
        !namespace_run(pidfd, inside, attach, &adding))
        return err_set(e, errno, "show %s in the sandbox", tree->path);
    for (const struct entry *entry = added->entries; entry < added->entries + added->entry_count;
         entry++)
        if (entry_is_mount(entry))
            plan_add(now, entry->kind, entry->path, entry->source);
    if (tree->kind == ENTRY_GATED)
        strv_add(&now->writable, tree->path);
    return true;
}

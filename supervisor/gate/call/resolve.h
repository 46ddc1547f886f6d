/* supervisor/gate/call/resolve.h - resolve a path as the caller would, inside the sandbox's root.
 * Trusts:   no name or symlink on the way. The sandbox can change any of them meanwhile.
 * Promises: the walk never leaves the sandbox's root, and its result is held by descriptors. So the
 *           file that is judged is the file that the broker acts on. */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/undo/file_state.h"

/* How the call treats the last name in its path. */
enum {
    WALK_FOLLOW = 1 << 0,   /* it follows a symlink there */
    WALK_EMPTY_OK = 1 << 1, /* "" means the descriptor itself */
    WALK_NAME = 1 << 2,     /* it works on the name itself, even if a slash comes after it */
    WALK_CREATE = 1 << 3,   /* O_CREAT: a slash after the name is EISDIR */
    WALK_ALONE = 1 << 4, /* the call has no other path, so `dir` may be borrowed from the cache */
};

/* Returned in place of an errno for a path that the gate must not resolve, such as another
 * process's link in /proc, or that the kernel is sure to refuse. */
#define WALK_DECLINED (-1)

struct resolved_path {
    int dir; /* the broker acts on `name` in `dir` */
    bool dir_is_borrowed;
    char *name; /* one component. With WALK_NAME it keeps a last slash that the caller gave */
    /* The file itself, if the path ended in a descriptor or a dot; otherwise -1. Then `dir` and
     * `name` are the supervisor's /proc link to it, which has to be followed. */
    int object;
    char *path; /* absolute, in the sandbox */
    char *link; /* if the last name was a symlink that was followed, its path; otherwise NULL */
    enum zone_kind zone;
    uint64_t mount; /* the id of the file's mount, or else of its folder's */

    struct statx st;       /* if it exists */
    struct file_id folder; /* if it does not: that of `dir` */
    bool exists;
    bool slash;          /* a slash came after the last name */
    bool folder_deleted; /* it does not exist, and neither does its folder any more */
    /* A gated file, reached through a descriptor that cannot write, whose `path` has been deleted.
     * It has some other name, which may be a protected one or the copy for undo. */
    bool name_unknown;
};

#define RESOLVED_INIT                                                                              \
    {                                                                                              \
        .dir = -1, .object = -1                                                                    \
    }
#define OWNED_RESOLVED __attribute__((cleanup(resolved_free))) struct resolved_path

/* Returns 0, the errno that the caller would get, or WALK_DECLINED. A missing last name is no
 * error. `how` holds WALK_ flags, and `resolve` the RESOLVE_ flags of openat2. */
MUST_USE int resolve_path(const struct call *call, const struct call_name *name, unsigned how,
                          uint64_t resolve, struct resolved_path *file);
void resolved_free(struct resolved_path *file);
/* The sandbox's path for a descriptor of the supervisor's, or NULL. Any thread. */
char *resolve_fd(const struct context *context, int fd);

static inline bool resolved_is(const struct resolved_path *file, mode_t type)
{
    return file->exists && (file->st.stx_mode & S_IFMT) == type;
}

/* Whether the sandbox has no Landlock right there, so that only the broker can change it. */
static inline bool resolved_is_brokered(const struct resolved_path *file)
{
    return file->zone == ZONE_GATED || file->zone == ZONE_BROKERED || file->zone == ZONE_STATE;
}

/* The broker has to refuse to remove a mount point itself. It is outside the sandbox's mount
 * namespace, so the kernel would let it. */
static inline bool resolved_is_mount(const struct resolved_path *file)
{
    return file->exists && (file->st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Opens the very file that was found. -1 with ESTALE if its name has since passed to another. */
int resolved_open(const struct resolved_path *file, int flags);
/* The errno with which the folder refuses `mode`, as access(2) takes it, or else `otherwise`. The
 * kernel checks a folder's permissions before the type of what is in it. */
int folder_access_error(int dir, int mode, int otherwise);
/* Whether `st` is a third user's file in a sticky folder that all can write, such as /tmp, or that
 * cannot be told. The gate applies the kernel's fs.protected_* rules to those itself, because the
 * kernel does not see that the broker acts for somebody else. */
bool is_strangers_in_sticky_folder(const struct context *context, int dir, const struct statx *st);

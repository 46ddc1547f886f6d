/* supervisor/gate/call/resolve.h - resolve a path as the caller would, inside the sandbox's root.
 * Promises: the result is held by descriptors, so what is judged is what the broker acts on. */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/call/zones.h"

enum {
    WALK_FOLLOW = 1 << 0,   /* follow a last symlink */
    WALK_EMPTY_OK = 1 << 1, /* "" is the descriptor itself */
    WALK_NAME = 1 << 2,     /* the call works on the last name, so not even a slash follows it */
    WALK_CREATE = 1 << 3,   /* O_CREAT: a slash after the last name is EISDIR */
};

/* Not an errno: the path is one that only the kernel can finish, and the broker has no part in. */
#define WALK_FOREIGN (-1)

struct resolved_path {
    int dir;    /* the broker acts on `name` in `dir` */
    char *name; /* one component, with a last slash if WALK_NAME and the caller gave one */
    /* Not -1: reached through a descriptor or a dot. Then dir and name are our /proc link to it,
     * which must be followed. */
    int object;
    bool slash;
    bool exists;
    bool orphan; /* its folder has been deleted */
    /* In a gated tree, held by a descriptor that cannot write, and `path` has been deleted. But
     * it has some other name, which may be a protected one, or the copy for undo. */
    bool stray;
    struct statx st;
    char *path;     /* absolute, in the sandbox */
    char *link;     /* the path of the first last symlink that was followed, or NULL */
    uint64_t mount; /* of the object, or else of its folder */
    enum keeper keeper;
};

#define RESOLVED_INIT                                                                              \
    {                                                                                              \
        .dir = -1, .object = -1                                                                    \
    }
#define OWNED_RESOLVED __attribute__((cleanup(resolved_free))) struct resolved_path

/* Returns 0, the errno that the caller would get, or WALK_FOREIGN. A missing last name is no
 * error. `resolve` holds openat2's RESOLVE_ flags. */
MUST_USE int resolve_path(const struct call *call, const struct call_name *name, unsigned how,
                          uint64_t resolve, struct resolved_path *file);
/* resolve_path, and if that fails, answer the call. */
MUST_USE bool resolve_for_call(struct call *call, size_t which, unsigned how,
                               struct resolved_path *file);
void resolved_free(struct resolved_path *file);

static inline bool resolved_is(const struct resolved_path *file, mode_t type)
{
    return file->exists && (file->st.stx_mode & S_IFMT) == type;
}

static inline bool resolved_is_brokered(const struct resolved_path *file)
{
    return file->keeper >= KEEPER_BROKER;
}

/* The broker is outside the mount namespace, so the kernel would let it remove a mount point. */
static inline bool resolved_is_mount(const struct resolved_path *file)
{
    return file->exists && (file->st.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

/* Open the very object that was found. -1 with ESTALE when its name has passed to another. */
int resolved_open(const struct resolved_path *file, int flags);
/* The errno if the folder refuses `mode`, as access() takes it; else `otherwise`. The kernel checks
 * a folder's permissions before the type of what is in it. */
int folder_access_error(int dir, int mode, int otherwise);
/* Whether it is a third user's file in a sticky folder that all can write, as /tmp is. The kernel's
 * fs.protected_ settings would not see what the broker does with it. True when that is unknown. */
bool resolved_is_planted(const struct gate *gate, int dir, const struct statx *st);
/* The sandbox's path for a descriptor of ours, or NULL. */
char *resolve_fd(const struct gate *gate, int fd);

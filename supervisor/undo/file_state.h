/* supervisor/undo/file_state.h - tell which file a path holds, and whether the file has changed.
 * Runs in:  the supervisor, on the host, with the user's rights. Any thread.
 * Trusts:   no folder of a path: the agent may have replaced any of them with a symlink.
 * Promises: the functions that take an absolute path follow no symlink, so that they cannot be led
 *           out of the workspace.
 * Failure:  false, -1 or NULL, with the cause in errno. */
#pragma once

#include <sys/stat.h>

#include "util/base.h"

#define CLOCK_TICK_MS 20 /* two writes this close together may give a file the same mtime */

/* Inode numbers are reused, so the birth time is needed too. It is 0 on some file systems. */
struct file_id {
    uint64_t device, inode, born_ns;
};

/* A mode of 0 means that there is no file. */
struct file_state {
    struct file_id id;
    uint64_t mode, size, modified_ns;
};

/* Multiplying by 2^64 over the golden ratio spreads consecutive inode numbers evenly. */
static inline unsigned file_id_hash(const struct file_id *id)
{
    return (unsigned)(id->inode * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

bool file_id_same(const struct file_id *a, const struct file_id *b);

struct file_state file_state_of(const struct statx *st);
/* Read the state of `name` in `dir`, or of `dir` itself if `name` is "". A symlink at the end of
 * `name` is described, not followed. Failure leaves *state alone. */
MUST_USE bool file_state_read(int dir, const char *name, struct file_state *state);
/* As file_state_read, for an absolute path. */
bool file_state_at(const char *path, struct file_state *state);

int file_open(const char *path, int flags);
/* Returns the target of the symlink at `path`, for the caller to free. */
char *file_read_link(const char *path);

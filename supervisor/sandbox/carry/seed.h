/* supervisor/sandbox/carry/seed.h - seeding: copy the user's settings for an agent into that
 * agent's own state folder, without their credentials. policy/tables/secrets.table says what counts
 * as a credential.
 * Runs in:  the supervisor, writing to a new folder that no sandbox has seen. From an older one it
 *           only removes files, and follows no symlink there.
 * Promises: only folders and regular files are made, within the limits below. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

#define SEED_FILES_MAX 5000
#define SEED_MIB_MAX 64
#define SEED_DEPTH_MAX 12
#define SEED_COPY_STAYS "but its copy was edited inside and stays; delete it there"

/* The settings and the running totals for filling one state folder. */
struct seeding {
    const struct plan *plan;
    const struct strv *without; /* JSON members to leave out besides credentials */
    bool masked;                /* a credential in JSON gets a dummy value, and is not removed */
    size_t seen, bytes, copied;
    size_t withheld; /* files and values left out as credentials */
    size_t skipped;  /* unreadable, special, or past a limit */
};

/* Copy a file or a tree, which need not exist. Fails only if `target` cannot be written. `depth`
 * counts the folders above `source` that are being copied, so pass 0. */
MUST_USE bool seed_copy(struct seeding *seeding, const char *source, const char *target,
                        unsigned depth, struct err *e);

/* Whether a file in the state folder `state` has not changed since that was seeded. */
bool seed_is_untouched(int state, const struct stat *st);
/* `inside`, in the mount `state`, may have been seeded from `source`. Remove the untouched copies
 * of what is hidden now, and name them and those that stay. */
void seed_withdraw(struct plan *plan, const struct entry *state, const char *source,
                   const char *inside);

/* These are shared with `follow` lines. `source` is a path as it was named, and `real` or the chain
 * is where that leads. */
bool seed_is_settings_file(const char *path);
bool seed_may_follow(const struct plan *plan, const char *source,
                     const struct symlink_chain *chain);
/* By the file's name, or by where it lies. */
bool seed_holds_credentials(const struct plan *plan, const char *source, const char *real);
void seed_replace_key_suffixes(const struct plan *plan, struct buf *text);

/* supervisor/sandbox/plan/seed.h - copy the user's settings for an agent, without its credentials.
 * Runs in:  the supervisor, writing to a new folder that no sandbox has seen.
 * Promises: only folders and regular files are made, within the limits below. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

#define SEED_FILES_MAX 5000
#define SEED_MIB_MAX 64
#define SEED_DEPTH_MAX 12

/* One copy into one state folder. */
struct seeding {
    const struct plan *plan;
    const struct strv *without; /* JSON members to leave out besides credentials */
    bool masked;
    size_t seen, bytes, copied;
    size_t withheld; /* credentials: files and values */
    size_t skipped;  /* unreadable, special, or past a limit */
};

/* A missing source is fine. It fails only when `target` cannot be written. */
MUST_USE bool seed_copy(struct seeding *seeding, const char *source, const char *target,
                        struct err *e);

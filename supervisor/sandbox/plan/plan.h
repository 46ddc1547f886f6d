/* supervisor/sandbox/plan/plan.h - everything that the sandbox will hold, as data.
 * Runs in:  the supervisor, before any namespace exists. It changes only the private home.
 * Trusts:   the settings and the host's own folders. No symlink or script in a tree that an agent
 *           could have written. */
#pragma once

#include "supervisor/config/symlink_chain.h"
#include "supervisor/sandbox/plan/spec.h"

#define PLAN_HOSTNAME "agentsup"
#define PID_MAX_FILE "/proc/sys/kernel/pid_max"

enum entry_kind {
    ENTRY_HOST,          /* `source` of the host, read-only */
    ENTRY_GATED,         /* `source` of the host, which only the broker writes */
    ENTRY_HOME,          /* `source` of the host, ours to change: scratch that is kept */
    ENTRY_TEMP,          /* scratch in memory */
    ENTRY_DEVICE,        /* the device node `source` */
    ENTRY_PTYS,          /* a new devpts */
    ENTRY_PROC,          /* a new procfs */
    ENTRY_READ_ONLY,     /* what is already at `path`, made read-only */
    ENTRY_CLOSED_FOLDER, /* an empty folder that cannot be opened */
    ENTRY_EMPTY_FOLDER,  /* an empty read-only folder */
    ENTRY_CLOSED_FILE,   /* an empty file that cannot be opened */
    ENTRY_EMPTY_FILE,    /* an empty read-only file */
    ENTRY_FOLDER,        /* not a mount: an empty folder */
    ENTRY_FILE,          /* not a mount: a file whose text is `source` */
    ENTRY_SECRET,        /* not a mount: the value of the secret that has its name */
    ENTRY_SYMLINK,       /* not a mount: a link to `source` */
};

struct entry {
    enum entry_kind kind;
    char *path; /* inside, free of symlinks */
    char *source;
};

static inline bool entry_is_mount(const struct entry *entry)
{
    return entry->kind < ENTRY_FOLDER;
}

static inline bool entry_is_scratch(const struct entry *entry)
{
    return entry->kind == ENTRY_HOME || entry->kind == ENTRY_TEMP;
}

struct plan {
    const struct sandbox_spec *spec;
    uid_t uid; /* inside; never 0 */
    gid_t gid;
    const char *user, *shell;
    struct entry *entries; /* sorted by path, so a folder comes before what it holds */
    size_t entry_count;
    struct zone *zones;
    size_t zone_count;
    struct strv writable;        /* the workspace and `rw` trees, even if nested or under `ro` */
    struct strv host_path;       /* the absolute folders of the host's PATH, in order */
    struct strv program_folders; /* of the command and its interpreter, for PATH */
    struct strv interpreters;    /* as scripts name them, once they are shown */
    uint64_t temp_bytes;         /* for each temp folder */
    int host_pid_max;            /* held to tell the sandbox's own from it; or -1 */
    int home_lock;               /* see home.c; held for as long as the sandbox lives */
    char *git_excludes;          /* the user's global ignore rules; or NULL */
    struct strv hidden;          /* what `hide` covers */
    struct strv env;
    struct strv notices;
};

/* Call plan_free whatever the result. */
MUST_USE bool plan_make(struct plan *plan, const struct sandbox_spec *spec, struct err *e);
void plan_free(struct plan *plan);

/* Replaces any entry with the same path. */
void plan_add(struct plan *plan, enum entry_kind kind, const char *path, const char *source);
/* Let the trail's symlinks lead the same way inside. */
void plan_add_links(struct plan *plan, const struct symlink_chain *chain);
/* Give the command a variable, in place of any with that name. A NULL value changes nothing. */
void plan_set_variable(struct plan *plan, const char *name, const char *value);
/* The entry with exactly this path, or NULL. */
const struct entry *plan_find(const struct plan *plan, const char *path);
/* The deepest mount at or above `path`, or NULL for the root's own file system. */
const struct entry *plan_mount_of(const struct plan *plan, const char *path);
/* Whether the host's `path`, free of symlinks, is seen inside under the same name. */
bool plan_shows(const struct plan *plan, const char *path);
/* The gated tree that holds `path`, or NULL. */
const char *plan_gated_tree(const struct plan *plan, const char *path);
/* A link by which the trail leaves a gated tree or the checkout of --worktree, or NULL. */
const char *plan_untrusted_link(const struct plan *plan, const struct symlink_chain *chain);
/* Whether a file's name suggests that it holds a secret. */
bool plan_name_looks_secret(const char *name);

/* The steps of plan_make, in order. */
bool plan_system(struct plan *plan, struct err *e);         /* system.c */
bool plan_limits(struct plan *plan, struct err *e);         /* system.c */
bool plan_etc(struct plan *plan, struct err *e);            /* etc.c */
bool plan_home(struct plan *plan, struct err *e);           /* home.c */
bool plan_trees(struct plan *plan, struct err *e);          /* trees.c */
bool plan_guard_profiles(struct plan *plan, struct err *e); /* trees.c */
bool plan_state(struct plan *plan, struct err *e);          /* state.c */
bool plan_git(struct plan *plan, struct err *e);            /* git_config.c */
bool plan_toolchains(struct plan *plan, struct err *e);     /* toolchains.c */
bool plan_program(struct plan *plan, struct err *e);        /* program.c */
bool plan_main_checkout(struct plan *plan, struct err *e);  /* trees.c */
bool plan_kernelfs(struct plan *plan, struct err *e);       /* kernelfs.c */
bool plan_guard_store(struct plan *plan, struct err *e);    /* trees.c */
bool plan_hide(struct plan *plan, struct err *e);           /* hide.c */
bool plan_ca_certs(struct plan *plan, struct err *e);       /* ca_certs.c */
bool plan_secrets(struct plan *plan, struct err *e);        /* secrets.c */
bool plan_zones(struct plan *plan, struct err *e);          /* zones.c */
bool plan_search_path(struct plan *plan, struct err *e);    /* toolchains.c */
bool plan_environment(struct plan *plan, struct err *e);    /* environment.c */

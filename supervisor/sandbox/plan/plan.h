/* supervisor/sandbox/plan/plan.h - everything that the sandbox will hold, as data.
 * A host path is "shown" if it is seen inside under the same name. A "gated tree" is the workspace,
 * its git folder or an `rw` path: a tree of the host that the agent can change through the broker.
 * Runs in:  the supervisor, before any namespace exists. It writes only to agentsup's state folder.
 * Trusts:   the settings and the host's own folders. No symlink or script in a tree that an agent
 *           could have written. */
#pragma once

#include "supervisor/config/symlink_chain.h"
#include "supervisor/sandbox/plan/spec.h"
#include "supervisor/sandbox/settings/filter.h"

#define PLAN_HOSTNAME "agentsup"
#define PID_MAX_FILE "/proc/sys/kernel/pid_max"

enum entry_kind {
    ENTRY_HOST,          /* `source` of the host, read-only */
    ENTRY_STAND_IN,      /* the same, over a file or a symlink that a tree of the host has there */
    ENTRY_GATED,         /* `source` of the host, which only the broker writes */
    ENTRY_HOME,          /* `source` in agentsup's state folder: scratch that outlasts the run */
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
    ENTRY_SECRET,        /* not a mount: a file with the value of the secret of its name */
    ENTRY_SOCKET,        /* not a mount: the name of the socket whose descriptor is `source` */
    ENTRY_SYMLINK,       /* not a mount: a link to `source` */
};

/* One mount, file, folder or symlink of the sandbox. */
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
    struct strv writable;        /* the gated trees, even if nested or also named by `ro` */
    struct strv host_path;       /* the absolute folders of the host's PATH, in order */
    struct strv program_folders; /* kept on PATH even if only some files in them are shown */
    struct strv prefixes;        /* where the tools on PATH are installed, such as /usr/local */
    struct strv interpreters;    /* the #! programs that are already shown */
    uint64_t temp_bytes;         /* the size of each temp folder */
    int host_pid_max;    /* the host's PID_MAX_FILE, when root's pids must be capped; or -1 */
    int home_lock;       /* see claim_home; held for as long as the sandbox lives */
    char *git_excludes;  /* the user's global ignore rules, read before the agent ran; or NULL */
    struct strv hidden;  /* the paths that `hide` covers */
    struct strv to_hide; /* the paths that `hide` matches, also those that are not shown */
    struct strv env;     /* all of the command's variables, as NAME=VALUE */
    struct strv notices; /* things to tell the person, once for each project */
};

/* Call plan_free whatever the result. */
MUST_USE bool plan_make(struct plan *plan, const struct sandbox_spec *spec, struct err *e);
void plan_free(struct plan *plan);

/* Replaces any entry with the same path. */
void plan_add(struct plan *plan, enum entry_kind kind, const char *path, const char *source);
/* Plan the chain's symlinks, so that its path leads the same way inside. A link in a tree of the
 * host is there already. */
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
/* Whether `path` lies in a gated tree, or in the main checkout of a --worktree run, which the
 * project's other runs write. */
bool plan_agent_can_write(const struct plan *plan, const char *path);
/* A symlink by which the chain leaves a gated tree or the main checkout of a --worktree run, or
 * NULL. An agent could have made such a link, to choose what a later run is given. */
const char *plan_untrusted_link(const struct plan *plan, const struct symlink_chain *chain);
/* home.c: the same, or one that leaves a tree which was gated in any earlier run, of any project.
 */
const char *plan_link_left_by_any_run(const struct plan *plan, const struct symlink_chain *chain);
/* home.c: whether neither another user nor an earlier run could have made any link of the chain,
 * wherever it leads. */
bool plan_links_are_persons(const struct plan *plan, const struct symlink_chain *chain);
/* home.c: note the plan's gated trees in the store, before an agent can write them. */
MUST_USE bool plan_record_gated(const struct plan *plan, struct err *e);
/* Whether a file's name suggests that it holds a secret. */
bool plan_name_looks_secret(const char *name);

/* toolchains.c: whether the person is told that a variable of theirs stays out. */
bool plan_is_worth_naming(const char *variable);

/* Fails if the plan shows a file that a `secret` line keeps outside. */
MUST_USE bool plan_keeps_secrets_out(const struct plan *plan, struct err *e);

/* Whether a `hide` line matches the host's `path`, or a folder above it. */
bool plan_hides(const struct plan *plan, const char *path);
/* The same for where a path leads, or for a symlink on its way. */
bool plan_hides_chain(const struct plan *plan, const struct symlink_chain *chain);
/* A hash that stays the same between releases, since it names folders of the store. */
uint64_t plan_hash(const char *bytes, size_t count);
/* What the names of a project's private homes begin with. The caller frees it. */
char *plan_home_name(const char *key);
/* Whether the file holds PEM certificates, and no key. */
bool plan_holds_only_certificates(const char *path);

/* git_config.c: append a setting to the text of a config file. `subsection` may be NULL. */
void plan_git_setting(struct buf *text, const char *section, const char *subsection,
                      const char *key, const char *value);

/* named.c */

/* Show what the value of a setting names, or say that it is missing. `origin` is the host's file,
 * which no agent may be able to write. */
void plan_named(struct plan *plan, const char *origin, const char *name, const char *value);
/* Show a folder of hooks with what they run. False if it exists, and cannot be shown whole. Unless
 * its name comes from a `trusted` file, it must be shown already. */
/* If a hook is why it fails, *withheld gets its path, unless that is set already. */
MUST_USE bool plan_hooks_folder(struct plan *plan, const char *path, bool trusted, char **withheld);

/* notices.c */

void plan_notice(struct plan *plan, const char *format, ...) PRINTF_LIKE(2, 3);
/* With ~ for the home folder. The caller frees this and the next. */
char *plan_short_path(const struct plan *plan, const char *path);
/* The first few names, with commas between. */
char *plan_short_list(const struct strv *names);
/* Name what the filter of a `follow` line has left out of the host's `source`. */
void plan_say_left_out(struct plan *plan, const struct profile_item *item, const char *source,
                       const struct settings_filter *filter);

/* trees.c: plan nothing but one more ENTRY_HOST or ENTRY_GATED tree of the running sandbox `now`,
 * with its symlinks and its covers, under the refusals of plan_make. *tree is its entry in `added`.
 * Call plan_free whatever the result. */
MUST_USE bool plan_one_more_tree(struct plan *added, const struct plan *now, enum entry_kind kind,
                                 const char *path, const struct entry **tree, struct err *e);

/* The steps of plan_make, in order. Those that copy the person's set-up are in ../carry. */
MUST_USE bool plan_system(struct plan *plan, struct err *e);       /* system.c */
void plan_etc(struct plan *plan);                                  /* etc.c */
MUST_USE bool plan_home(struct plan *plan, struct err *e);         /* home.c */
MUST_USE bool plan_trees(struct plan *plan, struct err *e);        /* trees.c */
MUST_USE bool plan_find_hidden(struct plan *plan, struct err *e);  /* hide.c */
MUST_USE bool plan_state(struct plan *plan, struct err *e);        /* state.c */
void plan_toolchains(struct plan *plan);                           /* toolchains.c */
MUST_USE bool plan_git(struct plan *plan, struct err *e);          /* git_config.c */
MUST_USE bool plan_follow(struct plan *plan, struct err *e);       /* follow.c */
void plan_inherited(struct plan *plan);                            /* environment.c */
MUST_USE bool plan_program(struct plan *plan, struct err *e);      /* program.c */
void plan_main_checkout(struct plan *plan);                        /* trees.c */
void plan_git_missing(struct plan *plan);                          /* git_missing.c */
MUST_USE bool plan_kernelfs(struct plan *plan, struct err *e);     /* kernelfs.c */
MUST_USE bool plan_guard_store(struct plan *plan, struct err *e);  /* trees.c */
MUST_USE bool plan_hide(struct plan *plan, struct err *e);         /* hide.c */
void plan_ca_certs(struct plan *plan);                             /* ca_certs.c */
MUST_USE bool plan_secret_files(struct plan *plan, struct err *e); /* secrets.c */
MUST_USE bool plan_zones(struct plan *plan, struct err *e);        /* zones.c */
void plan_search_path(struct plan *plan);                          /* toolchains.c */
void plan_environment(struct plan *plan);                          /* environment.c */

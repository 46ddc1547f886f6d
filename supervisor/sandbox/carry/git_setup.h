/* supervisor/sandbox/carry/git_setup.h - the parts that git_config.c uses to carry the user's git
 * configuration into the sandbox. */
#pragma once

#include "supervisor/sandbox/plan/plan.h"

#define GIT_SYSTEM_FILE "/etc/gitconfig"
#define GIT_FILE_BYTES_MAX (1 << 20)
#define GIT_FILES_MAX 32 /* which also ends a loop of includes */

/* git_condition.c */

/* Where the condition of an includeIf holds, from the narrowest to the widest. */
enum git_reach {
    REACH_NONE,      /* in no repository of a gated tree */
    REACH_OTHERS,    /* not in the workspace's own repository, but perhaps in another */
    REACH_UNKNOWN,   /* that depends on the branch or the remotes */
    REACH_WORKSPACE, /* in the workspace's own repository */
    REACH_ALL,       /* in every repository of the gated trees */
};

/* *inside gets the condition that means inside what `condition` means outside, in a file of
 * `folder`. The caller frees it. */
enum git_reach git_condition_translate(const struct plan *plan, const char *folder,
                                       const char *condition, char **inside);

/* git_identity.c */

struct git_identity {
    struct git_identity_key {
        char *global;     /* what `git config --global` gives outside, or NULL */
        struct buf later; /* the settings that override that, as the text of a config file */
    } keys[2];
    unsigned files_made;
};

/* Note a setting that is carried in. `conditions` are those of the includes that led to it, the
 * outermost first, and `global` says that it stands in a global file itself. */
void git_identity_note(struct git_identity *identity, struct plan *plan, const char *name,
                       const char *value, const struct strv *conditions, bool global);
/* Put the identity in the private home, and name the settings there that override `carried`. */
void git_identity_plan(const struct git_identity *identity, struct plan *plan,
                       const struct settings_filter *carried);
/* Leaves it empty, and fit for more use. */
void git_identity_clear(struct git_identity *identity);

/* named.c */

void named_say_missing(struct plan *plan, const char *origin, const char *path);
/* The policy line that shows `path`. The caller frees it. */
char *named_ro_line(const struct plan *plan, const char *path);
/* Where the clean `path` leads inside, if it is missing there but not outside; else NULL. The
 * caller frees the result. */
char *named_find_missing(const struct plan *plan, const char *path);
/* Say what the hook at `path` calls that is missing inside. */
void named_check_hook(struct plan *plan, const char *path);

/* supervisor/git/helper/helper.h - the parts of agentsup-git. It has one thread.
 * Runs in: the sandbox's root, read-only, with no capabilities.
 * Trusts:  agentsup's requests and journal, and no file. */
#pragma once

#include <git2.h>
#include <sys/stat.h>

#include "supervisor/git/wire.h"
#include "util/err.h"

/* confine.c */
MUST_USE bool confine(struct err *e);

/* patterns.c: the rules of one ignore file */
struct patterns {
    struct pattern *items;
    size_t count;
};
enum ruling {
    RULING_NONE,
    RULING_IGNORE,
    RULING_EXCEPT
};
void patterns_parse(struct patterns *patterns, const char *text);
/* `names` lead from the ignore file's folder to the file. */
enum ruling patterns_judge(const struct patterns *patterns, char *const *names, size_t count,
                           bool is_folder);
void patterns_free(struct patterns *patterns);

/* notes.c: the journal */
/* Catch up. False when it is incomplete. */
MUST_USE bool notes_read(void);
const struct patterns *notes_global(void);
const struct patterns *notes_kept(const char *path); /* NULL if the agent has not touched it */
/* Whether the agent moved this folder here, or one above it. */
bool notes_moved_here(const char *folder);
int64_t notes_started_ms(void);

/* repo.c: index and objects, opened without reading any configuration */
struct repo {
    char *top, *exclude_path;
    char *index_path, *objects_path, *packs_path;
    git_index *index; /* NULL when it cannot be read */
    git_odb *objects; /* likewise */
    struct stat marker_stat, index_stat, packs_stat;
};
void repo_set_trees(char **gated);
bool repo_is_top(const char *folder);
/* The work tree of the nearest repository at or above `folder`, within the gated trees, or NULL. */
char *repo_find_top(const char *folder);
/* Up to date, and valid until the next call. NULL when its .git leads to no gated folder. */
struct repo *repo_get(const char *top);
bool same_version(const struct stat *a, const struct stat *b);

/* ignore.c */
bool ignore_covers(const struct repo *repo, const char *relative, bool is_folder);

/* facts.c */
unsigned facts_of(const char *path, const char *name);

/* stake.c: `reply` gets the stake and the details, or nothing */
void at_risk_of(const char *cwd, char **argv, struct strv *reply);

/* supervisor/git/helper/helper.h - the parts of agentsup-git.
 * Runs in: a process of its own with one thread, in the sandbox's root, able only to read.
 * Trusts:  the supervisor's requests and its ignore history, and no other file. */
#pragma once

#include <git2.h>

#include "supervisor/git/helper/index.h"
#include "supervisor/git/wire.h"
#include "util/err.h"

/* confine.c */

MUST_USE bool confine(struct err *e);

/* patterns.c */

/* The rules of one ignore file. Start from {0}. */
struct patterns {
    struct pattern *items;
    size_t count;
};

enum pattern_effect {
    PATTERN_NONE,
    PATTERN_IGNORES,
    PATTERN_INCLUDES, /* a "!" line matches */
};

/* Replace the rules with those of `text`. */
void patterns_parse(struct patterns *patterns, const char *text);
/* The effect of the last rule that matches. `names` are the components of the path that leads from
 * the ignore file's folder to the file. */
enum pattern_effect patterns_match(const struct patterns *patterns, char *const *names,
                                   size_t count, bool is_folder);

/* repo.c */

struct repo {
    char *top; /* the work tree */
    char *exclude_path, *index_path, *objects_path, *packs_path;
    size_t id_bytes;
    struct index index;
    bool index_unreadable;
    git_odb *objects; /* NULL if they cannot be read, as with SHA-256 */
    struct stat dot_git_stat, index_stat, packs_stat; /* for noticing that they have changed */
};

/* `gated` lists the gated trees, ends in NULL, and is borrowed. */
void repo_set_trees(char **gated);
/* Whether `folder` is the top of a work tree. */
bool repo_is_top(const char *folder);
/* The top of the nearest work tree at or above `folder` within the gated trees, for the caller to
 * free; or NULL. */
char *repo_find_top(const char *folder);
/* The repository of a work tree, up to date and valid until the next call. NULL if its git folder
 * is not in a gated tree. */
struct repo *repo_get(const char *top);
/* Whether the two describe the same file, with no change in between. */
bool stat_same_version(const struct stat *a, const struct stat *b);

/* ignore.c */

/* Whether the rules ignore a path below the work tree. The index is not consulted. */
bool ignore_covers(const struct repo *repo, const char *relative, bool is_folder);
/* Whether the path may have been in an index that the agent has since changed. */
bool ignore_was_tracked(const struct repo *repo, const char *relative, bool is_folder);

/* facts.c: the result of git_facts. */
unsigned facts_of(const char *path, const char *name);
void facts_reply(const char *path, const char *name, struct strv *reply);

/* at_risk.c: add the reply to a WIRE_AT_RISK request, or nothing if there is nothing to say. True
 * if the command is known to lose nothing. */
bool at_risk_of(const char *cwd, char **argv, struct strv *reply);

/* compare.c: read the texts that follow a WIRE_COMPARE request, and add their hunks. */
MUST_USE bool compare_texts(size_t size, struct buf *hunks);

/* ref_update.c: add the reply to a WIRE_UPDATE request. */
void ref_update_describe(const char *cwd, const char *old_id, const char *new_id,
                         struct strv *reply);

/* push.c: words such as "sends commits to origin (URL)", for the caller to free. */
struct command;
char *push_describe(git_repository *repo, const struct command *c);

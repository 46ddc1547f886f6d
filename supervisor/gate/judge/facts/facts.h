/* supervisor/gate/judge/facts/facts.h - a change to a file, and where the facts about it come from.
 */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/call/worker.h"
#include "supervisor/gate/judge/facts/judgement.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "supervisor/git/git.h"

/* What the judge knows for the whole run. Any thread may use `ownership` and `git`. */
struct facts {
    struct context *context;
    struct ownership *ownership;
    struct git *git;
    struct strv own_stashes;  /* own_git.c */
    struct worker git_worker; /* asks git about one file for a waiting call */
};

/* One change to one name in a gated tree. A rename or a link is two changes. */
struct change {
    enum kind kind;
    const char *path;
    const char *link;        /* a symlink that it was reached through, or NULL */
    const struct statx *st;  /* what is there now, or NULL */
    const char *from, *to;   /* the rename or link that it is part of, or NULL */
    bool folder;             /* what will be there is a folder */
    bool symlink;            /* what will be there is a symlink */
    unsigned marks;          /* MARK_HARMLESS or MARK_RUNS_ON_HOST */
    const char *at_risk;     /* what a question about it should say is at risk, or NULL */
    const char *content;     /* exactly what will be there, if that is known */
    const char *old_content; /* with `content`: what is there, or NULL if that cannot be read */
    bool own_file;           /* it is, or is about to be, a regular file of the agent's own */
};

/* Supplies the facts that depend on who makes a change, and on which thread is asking. */
struct fact_source {
    struct facts *facts;
    pid_t pid;
    struct strv chain;
    /* Sets *facts to the FACTS_FROM_GIT of the file at change->path, as if it were called `name`,
     * and returns JUDGE_ALLOW. Any other result becomes the judgement on the call. */
    enum judgement (*git)(const struct fact_source *source, const struct change *change,
                          const char *name, unsigned *facts);
    void *arg;
    bool tool;    /* FACT_TOOL holds */
    bool in_bulk; /* many files are judged in a row */
};

/* Whether the file is ignored and untracked, by what git has just said of a folder above it. */
static inline bool fact_source_knows_ignored(const struct fact_source *source,
                                             const struct change *change, const char *name)
{
    return source->in_bulk && change->st && !S_ISDIR(change->st->stx_mode) &&
           streq(name, change->path) && git_is_known_ignored(source->facts->git, name);
}

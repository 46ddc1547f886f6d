/* supervisor/gate/judge/facts/match.h - what the policy and the remembered rules say about a
 * request. Gathers only the facts that a rule asks for, and has no effect. Any thread. */
#pragma once

#include <sys/stat.h>

#include "supervisor/gate/call/context.h"

/* One change to one name in a gated tree. */
struct change {
    enum kind kind;
    const char *path;
    const char *link;       /* a symlink that it was reached through, or NULL */
    const struct statx *st; /* what is there now, or NULL */
    bool folder;            /* what will be there is a folder */
    bool vetted;            /* found harmless by its content: built-in protection does not apply */
    const char *from, *to;  /* the rename or link that it is part of, or NULL */
    const char *at_risk;    /* what a question should say is at stake, or NULL */
    bool symlink;           /* a rename or link brings a symlink there */
    bool suspect;           /* protected by what it is, though no built-in rule has its name */
};

/* Where the costly facts come from. */
struct fact_source {
    struct gate *gate;
    pid_t pid;
    void *arg;
    const struct strv *(*chain)(void *arg);
    /* FACTS_FROM_GIT for the file at change->path, as if it were called `name`. False: not yet. */
    bool (*git)(void *arg, const struct change *change, const char *name, unsigned *facts);
};

struct finding {
    enum verdict verdict;
    enum decider by; /* rule or remembered */
    char *rule;      /* NULL when none matched */
    enum kind rule_kind;
    bool builtin;
    bool of_profile;
    bool protected; /* a built-in write rule asks as well */
    char *name;     /* files: the name that gave this verdict, which may be a former one */
    unsigned known, facts;
};

#define OWNED_FINDING __attribute__((cleanup(finding_free))) struct finding

/* The strictest verdict under any of the file's names. False when git facts are not there yet. */
MUST_USE bool assess_change(const struct fact_source *source, const struct change *change,
                            struct finding *finding);
/* Add the git facts that a question shows, even if no rule needed them. False: not yet. */
bool assess_stake(const struct fact_source *source, const struct change *change,
                  struct finding *finding);
/* Whether a rule could deny it, whatever git would say. */
bool assess_may_deny(const struct fact_source *source, const struct change *change);
/* Whether being ignored, and nothing else, would let it go without a question. */
bool assess_is_output_if_ignored(const struct fact_source *source, const struct change *change);
/* For an exec or a connect. */
void assess_request(const struct fact_source *source, const struct request *request,
                    struct finding *finding);
void finding_free(struct finding *finding);

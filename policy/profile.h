/* policy/profile.h - the directives that fit the sandbox to one agent. Start from {0}. */
#pragma once

#include "policy/pattern/paths.h"
#include "policy/pattern/words.h"
#include "util/strv.h"

#define PROFILE_ITEMS_MAX 64

enum profile_kind {
    PROFILE_STATE,    /* subject: a folder in the home; extra: the variable that names it */
    PROFILE_SEED,     /* subject: what to copy; extra: the state folder that takes it */
    PROFILE_ENDPOINT, /* subject: a variable, or the path of a settings file */
    PROFILE_ARGS,     /* subject: a program's name */
    PROFILE_NOTE,     /* subject: the text */
};

struct profile_item {
    enum profile_kind kind;
    char *subject, *extra; /* `extra` may be NULL */
    bool masked;           /* seed: a credential in JSON leaves a stand-in behind */
    struct strv words;     /* args: what to add */
    struct strv except;    /* args: flags that make it needless. seed: JSON members to leave out */
};

struct profile {
    char *name; /* of the profile in force, or NULL */
    struct profile_item *items;
    size_t count;
};

/* Add one directive. `shown` gets its words with the paths resolved. */
MUST_USE bool profile_parse(struct profile *profile, enum profile_kind kind,
                            const struct word *words, size_t count, const struct roots *roots,
                            struct strv *shown, struct err *e);
void profile_free(struct profile *profile);

/* The next item of a kind; `after` is NULL for the first. */
const struct profile_item *profile_next(const struct profile *profile, enum profile_kind kind,
                                        const struct profile_item *after);
#define PROFILE_EACH(item, profile, kind)                                                          \
    for (const struct profile_item *(item) = NULL; ((item) = profile_next(profile, kind, item));)

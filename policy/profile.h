/* policy/profile.h - parse the directives that fit the sandbox to one agent: state, seed, endpoint,
 * args and note. */
#pragma once

#include "policy/pattern/paths.h"

#define PROFILE_ITEMS_MAX 64

/* Each comment says what `subject` and `extra` hold in an item of that kind. */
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
    bool masked;           /* seed: a credential in JSON is replaced by a placeholder */
    struct strv words;     /* args: what to add. note: the words of the text */
    struct strv except;    /* args: flags that switch the line off. seed: JSON members to omit */
};

/* Start from {0}. */
struct profile {
    char *name; /* of the profile in force, or NULL */
    struct profile_item *items;
    size_t count;
};

/* Add one directive, given the words after its name. The paths among `words` are made
 * absolute in place. */
MUST_USE bool profile_parse(struct profile *profile, enum profile_kind kind, struct word *words,
                            size_t count, const struct roots *roots, struct err *e);
void profile_free(struct profile *profile);

/* The next item of a kind after `after`, which is NULL for the first; or NULL. */
const struct profile_item *profile_next(const struct profile *profile, enum profile_kind kind,
                                        const struct profile_item *after);
#define PROFILE_EACH(item, profile, kind)                                                          \
    for (const struct profile_item *(item) = NULL; ((item) = profile_next(profile, kind, item));)

/* policy/profile.h - parse the directives that fit the sandbox to one agent or tool, from `state`
 * to `resume`. */
#pragma once

#include "policy/pattern/paths.h"

#define PROFILE_ITEMS_MAX 256
/* How a `follow` line begins a path that is looked for in several folders. */
#define PROFILE_ABOVE "@above/"   /* each that is above the workspace */
#define PROFILE_PREFIX "@prefix/" /* each in which a tool is installed */

/* Each comment says what `subject` and `extra` hold in an item of that kind. */
enum profile_kind {
    PROFILE_STATE,    /* subject: a folder in the home; extra: the variable that names it */
    PROFILE_SEED,     /* subject: what to copy; extra: the state folder that takes it */
    PROFILE_FOLLOW,   /* the same; or the subject is "git" or "env" */
    PROFILE_EXPECT,   /* subject: a file that is followed */
    PROFILE_DEFAULT,  /* the same */
    PROFILE_TEMP,     /* subject: a folder in a state folder */
    PROFILE_ENDPOINT, /* subject: a variable, or the path of a settings file */
    PROFILE_ARGS,     /* subject: a program's name */
    PROFILE_NOTE,     /* subject: the text */
    PROFILE_NOTICE,   /* subject: the text */
    PROFILE_REFUSE,   /* subject: the text */
    PROFILE_RESUME,   /* subject: the arguments, as text */
};

struct profile_item {
    enum profile_kind kind;
    char *subject, *extra; /* `extra` may be NULL */
    char *variable;        /* follow: names the host's file, if it is set */
    bool masked;           /* seed, follow: a credential in JSON is replaced by a placeholder */
    bool required;         /* follow: the run does not start without it */
    bool about_project;    /* follow: only the files that begin by naming the workspace */
    /* args: what to add. follow: the settings that come in. expect: a setting, a word and a text.
     * default: the settings, as text. */
    struct strv words;
    struct strv
        except; /* args: flags that switch the line off. seed, follow: what to omit unsaid */
    struct strv lacking; /* follow env: variables that stay out, and are named if they are set */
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
/* The `follow` line for a path, "git" or "env"; or NULL. Later lines for it only add to the first.
 */
const struct profile_item *profile_find_followed(const struct profile *profile,
                                                 const char *subject);
#define PROFILE_EACH(item, profile, kind)                                                          \
    for (const struct profile_item *(item) = NULL; ((item) = profile_next(profile, kind, item));)

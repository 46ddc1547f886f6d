/* supervisor/sandbox/settings/filter.h - reduce a settings file of the host to what may come in.
 * Promises: with `only`, nothing comes in but the settings that it names, not even a comment. With
 *           or without it, what credentials.h recognises stays out, unless `only` has =NAME. */
#pragma once

#include "util/buf.h"
#include "util/strv.h"

#define LOGIN_IN "the login in " /* before the name of a setting that came in without it */

struct settings_filter {
    const struct strv *only;    /* patterns for the names of settings; none means all */
    const struct strv *without; /* the same, to leave out with no word; in JSON, members' names */
    const struct strv *passed;  /* variables that the sandbox gets, to which a setting may refer */
    bool masked;                /* a credential in JSON gets a dummy value, and is not removed */

    /* The results, which add up. A name has dots between its parts. */
    struct strv credentials, unlisted; /* the names of the settings that were left out */
    struct strv literals;              /* of those credentials, the ones that =NAME brings in */
    struct strv variables;             /* that the others refer to, and the sandbox does not get */
    struct strv names, values;         /* of those that came in */
};

/* The name of the file gives the format. */
void settings_filter(struct settings_filter *filter, const char *path, struct buf *text);
/* Whether `only` names the setting. */
bool settings_filter_lists(const struct settings_filter *filter, const char *name);
/* For one setting: whether it may come in. Its `text` may lose the credentials in its URLs. */
bool settings_filter_one(struct settings_filter *filter, const char *name, struct buf *text);
void settings_filter_free(struct settings_filter *filter);
#define OWNED_FILTER __attribute__((cleanup(settings_filter_free))) struct settings_filter

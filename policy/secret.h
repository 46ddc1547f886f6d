/* policy/secret.h - parse the `secret` directive. A policy holds where a secret's value comes from
 * and where it may be sent, never the value. */
#pragma once

#include "policy/pattern/paths.h"

#define SECRETS_MAX 32
#define SECRET_PORT 6 /* the key proxy's port inside; unassigned, so it hides no service */
/* What the agent gets in place of a key. %s is the secret's name. */
#define SECRET_PLACEHOLDER "agentsup-stand-in-for-%s"

enum secret_source {
    SECRET_ENV,
    SECRET_FILE,
    SECRET_COMMAND,
};

struct secret {
    char *name;
    enum secret_source source;
    struct strv words;        /* the file's path, or the command */
    char *url, *via, *header; /* the words after `for`, `via` and `header`; NULL without `for` */
    bool of_profile;          /* from a profile: may be unset, and the host's $via replaces `url` */
};

struct secret_list {
    struct secret items[SECRETS_MAX];
    size_t count;
};

struct secret_origin {
    char host[256]; /* in lower case, without brackets */
    uint16_t port;
    bool loopback;
};

/* Add one directive, in place of any secret with the same name. The paths among `words` are made
 * absolute in place. */
MUST_USE bool secret_parse(struct secret_list *list, bool of_profile, struct word *words,
                           size_t count, const struct roots *roots, struct err *e);
/* Remove the secret with this name, if there is one. With `only_of_profile`, a secret that is not a
 * profile's stays: an `env` line takes the place of a profile's secret, but not of the user's. */
void secret_remove(struct secret_list *list, const char *name, bool only_of_profile);
void secret_list_free(struct secret_list *list);

/* Whether this is a profile's secret whose variable is unset or empty on the host. */
bool secret_is_unset(const struct secret *secret);
/* The key proxy's URL, which the variable `via` holds inside the sandbox. */
char *secret_local_url(const struct secret *secret);
/* Check that a key may be sent to `url`, and fill in *origin. The error does not quote the URL,
 * which could hold a password. */
MUST_USE bool secret_check_url(const char *url, struct secret_origin *origin, struct err *e);

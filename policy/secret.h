/* policy/secret.h - the `secret` directive: where a value comes from, never the value. */
#pragma once

#include "policy/pattern/paths.h"
#include "policy/pattern/words.h"
#include "util/strv.h"

#define SECRETS_MAX 32
#define SECRET_PORT 6 /* unassigned, so that it hides no service on the host's localhost */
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
    char *url, *via, *header; /* all NULL without `for` */
    bool of_profile;          /* it may be unset, and the host's `via` replaces `url` */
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

/* Add one directive, in place of any with the same name. `shown` gets its words, resolved. */
MUST_USE bool secret_parse(struct secret_list *list, bool of_profile, const struct word *words,
                           size_t count, const struct roots *roots, struct strv *shown,
                           struct err *e);
/* Forget the secret with this name, if it is a profile's. */
void secret_drop_from_profile(struct secret_list *list, const char *name, size_t length);
void secret_list_free(struct secret_list *list);

/* A profile's, whose variable is not set. */
bool secret_is_unset(const struct secret *secret);
/* What `via` holds inside. */
char *secret_local_url(const struct secret *secret);
/* Check that a key may be sent to `url`. The error does not quote it. */
MUST_USE bool secret_check_url(const char *url, struct secret_origin *origin, struct err *e);

/* supervisor/secrets/helper/grants.h - what the URLs /~NUMBER stand for. A grant gives no right by
 * itself: each use of a login through it is judged. Any thread. */
#pragma once

#include "supervisor/secrets/helper/calls.h"

enum grant_kind {
    GRANT_GIT,    /* a repository over https */
    GRANT_LFS,    /* an LFS service */
    GRANT_OBJECT, /* one request about one LFS file, which that service has named */
};

struct grant {
    enum grant_kind kind;
    char *remote;        /* the URL by which it is judged */
    char *url;           /* to which requests go */
    char *method;        /* of an object */
    char *login;         /* an Authorization header that came with the URL, or NULL */
    struct strv headers; /* others that came with it */
    char *cwd;
    pid_t pid;
    bool keyless; /* the server has answered without a login */
    bool lists;   /* its refs are listed for the sake of a push */
};

/* Takes the grant's strings over. Returns the URL inside, for the caller to free. The oldest of
 * 4,096 grants lapses. */
char *grants_add(struct grant *grant);
/* Copies a grant. The first numbers are the LFS services of the repository's remotes. */
MUST_USE bool grants_find(size_t number, struct grant *copy);
void grants_set_keyless(size_t number);
void grant_free(struct grant *grant);
/* The URL without its user's name and last slashes. The caller frees it. */
char *grants_plain_url(const char *url);

/* supervisor/services/remotes.h - read the workspace's remotes, and take their URLs apart.
 * Trusts:   no URL: it may come from the agent.
 * Promises: a host or a path that remote_address_parse accepts is no option, and the host holds
 *           nothing that a shell would act on. */
#pragma once

#include "supervisor/sandbox/plan/spec.h"

enum transport {
    TRANSPORT_OTHER, /* or not valid */
    TRANSPORT_SSH,
    TRANSPORT_HTTPS,
    TRANSPORT_LOCAL,
};

struct remote_address {
    enum transport transport;
    char *user, *host, *path; /* `user` may be NULL, and so is `host` for a local path */
    uint16_t port;            /* 0 if the URL has none */
};

void remote_address_parse(struct remote_address *address, const char *url);
void remote_address_free(struct remote_address *address);
#define OWNED_ADDRESS __attribute__((cleanup(remote_address_free))) struct remote_address

/* A name has one of these for each URL that it may stand for. */
struct remote {
    char *name, *url;
    struct remote_address address;
    char *repository; /* of a local remote that is served: its folder, free of symlinks */
};

struct remotes {
    struct remote *items;
    size_t count;
    char *git_folder; /* that holds the repository's config */
};

/* Read the repository's config. `settings` holds the person's, whose insteadOf lines apply, and
 * gets those of the repository's that may choose a signing key, a certificate or a user's name. */
void remotes_read(struct remotes *remotes, const struct project *project,
                  struct git_settings *settings);
/* By its name or by any spelling of its URL; or NULL. */
const struct remote *remotes_find(const struct remotes *remotes, const char *name_or_url);
/* Fails if a server could take the URL for one outside the folder that it begins with, so that no
 * rule about URLs can judge it. The repository's own remotes pass. */
MUST_USE bool remotes_check_url(const struct remotes *remotes, const char *url, struct err *e);
void remotes_free(struct remotes *remotes);

/* The last value of a setting, or NULL. */
const char *git_settings_get(const struct git_settings *settings, const char *name);
bool git_settings_is_true(const struct git_settings *settings, const char *name);
void git_settings_add(struct git_settings *settings, const char *name, const char *value);

/* supervisor/secrets/helper/keyring.h - hold the keys, and fetch again those that come from
 * a command. After keyring_load, any thread may call these functions. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "util/err.h"

struct key {
    const char *name, *url;
    const char *via;      /* the variable that holds the local base URL, whose path is /VIA */
    const char *header;   /* the HTTP header that carries the key */
    char *placeholder;    /* what the agent holds instead of the key */
    int loopback, denied; /* flags, as ints because json_unpack writes them */
    int optional;         /* the key is added only to requests that hold the placeholder */
    int renewable;        /* agentsup can run a command for a new value */
    const char *ca_file;  /* in place of the usual certificates; or NULL */

    pthread_mutex_t lock; /* guards the members below */
    char *value;
    int64_t fetched_ms, refused_ms;
};

/* Read the keys from KEYS_CONFIG_FD. */
MUST_USE bool keyring_load(void);
/* A member of the configuration. */
json_t *keyring_setting(const char *name);
/* NULL past the last key. */
struct key *keyring_at(size_t index);
/* A copy of the key's value, or NULL if fetching it again failed. `refused` is a value that the
 * server has just rejected, or NULL. */
char *keyring_value(struct key *key, const char *refused, struct err *e);
/* Tell agentsup of a problem with a key of keyring_at. An empty `problem` reports one use of the
 * key. */
void keyring_report(const struct key *key, const char *problem);
void keyring_report_traffic(const struct key *key, uint64_t sent, uint64_t received,
                            int64_t duration_ms);

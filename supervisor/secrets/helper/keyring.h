/* supervisor/secrets/helper/keyring.h - the keys, kept fresh. Any thread, once they are loaded. */
#pragma once

#include <pthread.h>

#include "supervisor/config/host_command.h"

struct key {
    const char *name, *url, *via, *header;
    char *placeholder;
    int loopback, denied;
    int optional; /* added only to requests that hold the stand-in */
    struct host_command command;

    pthread_mutex_t lock;
    char *value;
    int64_t fetched_ms, refused_ms;
};

MUST_USE bool keyring_load(void);
/* NULL past the last. */
struct key *keyring_at(size_t index);
/* A copy of the value, or NULL. `refused` is one that the upstream turned down, or NULL. */
char *keyring_value(struct key *key, const char *refused, struct err *e);
/* Tell agentsup of a problem, or with "" of a use. */
void keyring_report(const struct key *key, const char *problem);
void keyring_report_traffic(const struct key *key, uint64_t sent, uint64_t received,
                            int64_t duration_ms);

/* supervisor/secrets/wire.h - what agentsup and agentsup-keys agree on. */
#pragma once

#include <stdint.h>

#define KEYS_PROGRAM "agentsup-keys"

enum {
    KEYS_CHANNEL_FD = 3, /* carries reports; the helper ends when it closes */
    KEYS_LISTENER_FD,
    KEYS_CONFIG_FD, /* a JSON array, one object for each key */
    KEYS_FD_END,
};

struct keys_report {
    enum {
        KEYS_USE,
        KEYS_TRAFFIC,
        KEYS_PROBLEM
    } kind;
    uint32_t key; /* its index */
    uint64_t sent, received;
    int64_t duration_ms;
    char problem[512];
};

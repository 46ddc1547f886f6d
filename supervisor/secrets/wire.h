/* supervisor/secrets/wire.h - what agentsup and agentsup-keys agree on. */
#pragma once

#include <stdint.h>

#define KEYS_PROGRAM "agentsup-keys"

enum {
    KEYS_CHANNEL_FD = 3, /* carries reports; the helper ends when it closes */
    KEYS_LISTENER_FD,    /* a TCP socket on the sandbox's loopback */
    KEYS_CONFIG_FD,      /* a JSON array, one object for each key */
    KEYS_FD_END,
};

/* One packet from the helper to agentsup. */
struct keys_report {
    enum {
        KEYS_USE,     /* a request has arrived */
        KEYS_TRAFFIC, /* a request has ended: see sent, received and duration_ms */
        KEYS_PROBLEM  /* `problem` is for the person */
    } kind;
    uint32_t key; /* the key's index in the JSON array */
    uint64_t sent, received;
    int64_t duration_ms;
    char problem[512];
};

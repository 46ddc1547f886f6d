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
    uint32_t key;      /* its index */
    char problem[512]; /* empty: the key was asked for */
};

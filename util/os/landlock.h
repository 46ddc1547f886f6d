/* util/os/landlock.h - what this kernel's Landlock can do. */
#pragma once

enum {
    LANDLOCK_ABI_LEAST = 2,
    LANDLOCK_ABI_TRUNCATE = 3,
    LANDLOCK_ABI_SCOPES = 6,
    LANDLOCK_ABI_SOCKETS = 9, /* pathname unix sockets */
};

/* The ABI, or -1 with errno. An answer is kept for every thread. */
int landlock_abi(void);

/* util/os/landlock.h - which features this kernel's Landlock has. */
#pragma once

/* The ABI version that brought each feature. LEAST is the oldest that agentsup runs on. */
enum {
    LANDLOCK_ABI_LEAST = 2,
    LANDLOCK_ABI_TRUNCATE = 3,
    LANDLOCK_ABI_SCOPES = 6,
    LANDLOCK_ABI_SOCKETS = 9, /* pathname unix sockets */
};

/* The kernel's ABI version, or -1 with errno. A success is cached. Any thread may call this. */
int landlock_abi(void);

/* supervisor/gate/syscall_table.h - the one table of the system calls that are paused or refused.
 * The seccomp filter is built from it, and a paused call's arguments are found through it. */
#pragma once

#include "supervisor/gate/call/call.h"

/* A call with a higher number is newer than the table, and fails with ENOSYS. Raise this only after
 * reading what each newer call can do. */
#define NEWEST_CALL 462

struct call_row {
    const char *name;
    int nr;
    enum call_type type;  /* of a call that is paused */
    int refuse;           /* otherwise, the errno with which it fails */
    unsigned when_bits;   /* if not 0, the row applies only when one of these flags is set */
    bool when_path;       /* the row applies only when the path is not NULL */
    unsigned fixed_flags; /* flags that the call implies, as creat implies O_CREAT */

    /* Where the members of struct call are among the arguments, counting from 1. 0 is nowhere. */
    uint8_t dir[2], path[2], flags, value;
};

extern const struct call_row call_rows[];
extern const size_t call_row_count;

/* Fills in a call from its notification. Returns 0, or the errno with which it is to fail. */
MUST_USE int syscall_decode(struct call *call);

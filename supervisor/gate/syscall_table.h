/* supervisor/gate/syscall_table.h - the one table of system calls that are trapped or refused.
 * It drives the filter and the dispatch, and the tests hold the docs to it. */
#pragma once

#include "util/base.h"

/* Anything numbered above this is newer than the table, and fails with ENOSYS. */
#define NEWEST_CALL 462

struct call;

/* Argument positions count from 1, so that 0 means "has none". */
struct call_row {
    const char *name;
    void (*handle)(struct call *call); /* answers or parks the call; may be run again */
    int nr;
    int refuse;           /* an errno, in place of a handler */
    unsigned when_bits;   /* only if one of these bits is set in the flags */
    unsigned fixed_flags; /* flags that the call implies */
    uint8_t dir[2];       /* folder descriptors. With no path, the object itself */
    uint8_t path[2];
    uint8_t flags;
    uint8_t value; /* a mode, a length or an address */
};

extern const struct call_row call_rows[];
extern const size_t call_row_count;

void handle_open(struct call *call);
void handle_openat2(struct call *call);
void handle_mkdir(struct call *call);
void handle_mknod(struct call *call);
void handle_symlink(struct call *call);
void handle_link(struct call *call);
void handle_unlink(struct call *call);
void handle_rename(struct call *call);
void handle_truncate(struct call *call);
void handle_ftruncate(struct call *call);
void handle_chmod(struct call *call);
void handle_umask(struct call *call);
void handle_exec(struct call *call);
void handle_connect(struct call *call);
void handle_listen(struct call *call);
void handle_landlock(struct call *call);

/* Write the row of a connection that is still being tried, if it has none yet. */
void connect_log(struct call *call);

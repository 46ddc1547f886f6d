/* supervisor/net/relay/pipes.h - the few pipes through which the relay splices.
 * Runs in:  the network thread.
 * Promises: at most PIPES_MAX are open, however many connections there are. */
#pragma once

#include <stddef.h>

#define PIPES_MAX 4 /* each counts against the user's pipe quota, 64 MiB by default */
#define PIPE_BYTES (1 << 20)

struct pipe {
    int read_end, write_end;
    size_t held; /* bytes in the pipe, as counted by the borrower */
};

/* Start from {0}. */
struct pipes {
    struct pipe *spare;
    size_t count;
};

/* An empty pipe, or NULL if all are lent or the system has none to give. */
struct pipe *pipes_borrow(struct pipes *pipes);
/* Takes `*pipe` back, unless it is NULL. Any bytes still in it are discarded. */
void pipes_return(struct pipes *pipes, struct pipe **pipe);
/* Close the spare pipe that is kept for the next borrower. */
void pipes_trim(struct pipes *pipes);

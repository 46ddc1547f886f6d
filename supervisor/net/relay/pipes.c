#include "supervisor/net/relay/pipes.h"

#include <fcntl.h>

#include "util/fd.h"

static void pipe_free(struct pipes *pipes, struct pipe *pipe)
{
    fd_drop(&pipe->read_end);
    fd_drop(&pipe->write_end);
    free(pipe);
    pipes->count--;
}

struct pipe *pipes_borrow(struct pipes *pipes)
{
    if (pipes->spare)
        return TAKE(pipes->spare);
    int ends[2];
    if (pipes->count == PIPES_MAX || pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return NULL;
    struct pipe *pipe = xcalloc(1, sizeof *pipe);
    *pipe = (struct pipe){.read_end = ends[0], .write_end = ends[1]};
    pipes->count++;
    if (fcntl(pipe->read_end, F_SETPIPE_SZ, PIPE_BYTES) >= 0)
        return pipe;
    pipe_free(pipes, pipe); /* a pipe of the default size is slower than copying */
    return NULL;
}

void pipes_return(struct pipes *pipes, struct pipe **pipe)
{
    if (*pipe && ((*pipe)->held > 0 || pipes->spare))
        pipe_free(pipes, *pipe);
    else if (*pipe)
        pipes->spare = *pipe;
    *pipe = NULL;
}

void pipes_trim(struct pipes *pipes)
{
    if (pipes->spare)
        pipe_free(pipes, TAKE(pipes->spare));
}

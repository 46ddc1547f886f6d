/* supervisor/session/streams.h - carry stdin, stdout and stderr to and from the sandbox, unchanged.
 * Runs in:  one thread for each stream. The functions here are for the main thread.
 * Promises: the command holds only pipes of ours, never a descriptor that agentsup inherited. Those
 *           are shared with other processes, so they are not made non-blocking: a stream's thread
 *           blocks instead, and a slow reader holds up only the command.
 *           When stdout and stderr are one file they share one pipe, which keeps their order. */
#pragma once

#include "util/err.h"

struct streams;

/* Make the pipes: for all three streams, or for stderr alone. `inside` receives the command's
 * ends, or -1 for a stream with no pipe. The caller must not close them. */
struct streams *streams_new(bool stderr_only, int inside[3], struct err *e);
/* Once the sandbox has its ends: close our copies of them and start the threads. */
MUST_USE bool streams_start(struct streams *streams, struct err *e);
/* Print a message as say() does, between the command's lines on stderr. This never blocks. */
void streams_say(struct streams *streams, const char *text);
/* Once the sandbox has ended: deliver the rest, rewind stdin over unread input, and free.
 * In a `hurry`, a reader that has stalled gets one second. Returns false if output was lost, unless
 * that was because its reader had gone. */
MUST_USE bool streams_finish(struct streams *streams, bool hurry, struct err *e);

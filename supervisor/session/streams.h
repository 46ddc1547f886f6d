/* supervisor/session/streams.h - carry stdin, stdout and stderr to and from the sandbox, unchanged.
 * Promises: the command holds only pipes of ours. Inherited descriptors keep their flags, so each
 *           is served by a thread that may block, and a slow reader holds up only the command.
 *           When stdout and stderr are one file they share one pipe, which keeps their order. */
#pragma once

#include "util/err.h"

struct streams;

/* Make the pipes: for all three streams, or for stderr alone. `inside` receives the command's
 * ends, or -1; they stay ours. */
struct streams *streams_new(bool stderr_only, int inside[3], struct err *e);
/* Once the sandbox has its ends: close our copies of them and start the threads. */
MUST_USE bool streams_start(struct streams *streams, struct err *e);
/* As say(), between the command's lines, and without ever waiting. */
void streams_say(struct streams *streams, const char *text);
/* Once the sandbox has ended: deliver the rest, give unread input back to a file, and free.
 * In a `hurry`, a reader that has stalled gets one second. False if output was lost for another
 * reason than that its reader left. */
MUST_USE bool streams_finish(struct streams *streams, bool hurry, struct err *e);

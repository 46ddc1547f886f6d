/* tui/record/spool.h - append to a recording and its index from a thread of its own.
 * Promises: the caller never waits for the disk before spool_finish. Bytes are written within
 *           a fifth of a second, and the thread sleeps while there are none.
 * Failure:  false and *e, from the next call on. Nothing more is written after one. */
#pragma once

#include "util/buf.h"
#include "util/err.h"

struct spool;

/* The thread creates the folder, its parent and the files. */
struct spool *spool_start(const char *folder, struct err *e);
MUST_USE bool spool_add(struct spool *s, const struct buf *data, const struct buf *index,
                        struct err *e);
/* Write what is left, and free the spool. */
MUST_USE bool spool_finish(struct spool *s, struct err *e);

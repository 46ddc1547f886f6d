/* tui/record/disk_writer.h - append to a recording and its index from a thread of its own.
 * Promises: the caller never waits for the disk before disk_writer_finish. Bytes are written within
 *           a fifth of a second, and the thread sleeps while there are none.
 * Failure:  false and *e, from the next call on. Nothing more is written after one. */
#pragma once

#include "util/buf.h"
#include "util/err.h"

struct disk_writer;

/* The thread creates the folder, its parent and the files. */
struct disk_writer *disk_writer_start(const char *folder, struct err *e);
MUST_USE bool disk_writer_add(struct disk_writer *w, const struct buf *data,
                              const struct buf *index, struct err *e);
/* Write what is left, and free the spool. */
MUST_USE bool disk_writer_finish(struct disk_writer *w, struct err *e);

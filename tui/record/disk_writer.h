/* tui/record/disk_writer.h - append to a recording and its index from a thread of its own.
 * Promises: the caller never waits for the disk before disk_writer_finish. Bytes are written within
 *           a fifth of a second, and the thread sleeps while there are none.
 * Failure:  after a failed write nothing more is written, and every later call returns false with
 *           that error. */
#pragma once

#include "util/buf.h"
#include "util/err.h"

struct disk_writer;

/* The thread creates the folder, any missing parents, and the files. */
struct disk_writer *disk_writer_start(const char *folder, struct err *e);
MUST_USE bool disk_writer_add(struct disk_writer *w, const struct buf *data,
                              const struct buf *index, struct err *e);
/* Wait for the remaining bytes to be written, and free the writer. */
MUST_USE bool disk_writer_finish(struct disk_writer *w, struct err *e);

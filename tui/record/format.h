/* tui/record/format.h - the format of a recording on disk.
 * Numbers are unsigned and little-endian; NAME:N is a field of N bytes.
 *
 * The file "recording" begins with "agentsup-record", version:1, start:8 (ms since the epoch),
 * rows:2 and cols:2. Records follow, each type:1, length:3, time:6 (ms since the start) and a
 * payload.
 *
 * The file "recording.index" has type:1, time:6 and offset:4 for every keyframe and mark, in order.
 * A keyframe is a snapshot of the screen, from which playing can start. A mark is a question or an
 * answer.
 *
 * Both files only grow, and either may end in the middle of an item. The index is written second
 * and only saves time: a reader finds in the recording whatever the index lacks. */
#pragma once

#include "util/buf.h"

#define RECORD_MAGIC "agentsup-record"

enum {
    RECORD_VERSION = 1,
    RECORD_FILE_HEADER = 28,
    RECORD_HEADER = 10,
    RECORD_INDEX_ENTRY = 11,
    RECORD_MAX_FILE = 256 << 20,
    RECORD_MAX_KEYFRAME = 4 << 20,
    RECORD_MAX_PAYLOAD = 16 << 10 /* for every type but a keyframe */
};

enum record_type {
    RECORD_OUTPUT = 'o',   /* what the agent wrote */
    RECORD_RESIZE = 'r',   /* rows:2, cols:2 */
    RECORD_KEYFRAME = 'k', /* rows:2, cols:2, then the output of term_add_snapshot */
    /* Marks: id:8, then four strings that end in NUL: heading, summary, at_risk and command. */
    RECORD_ASKED = 'q',
    RECORD_REWORDED = 'w',
    RECORD_ANSWERED = 'a',
    RECORD_END = 'e', /* the run ended */
    RECORD_FULL = 'f' /* the run went on, but the recording had reached its cap */
};

static inline bool record_is_mark(int type)
{
    return type == RECORD_ASKED || type == RECORD_REWORDED || type == RECORD_ANSWERED;
}

static inline bool record_is_indexed(int type)
{
    return type == RECORD_KEYFRAME || record_is_mark(type);
}

static inline void record_put(struct buf *out, int64_t number, int bytes)
{
    for (int i = 0; i < bytes; i++)
        buf_putc(out, (char)((uint64_t)number >> 8 * i));
}

static inline int64_t record_get(const char *from, int bytes)
{
    uint64_t number = 0;
    while (bytes-- > 0)
        number = number << 8 | (unsigned char)from[bytes];
    return (int64_t)(number & INT64_MAX);
}

static inline char *record_folder(const char *state_dir, const char *session_name)
{
    return xasprintf("%s/sessions/%s", state_dir, session_name);
}

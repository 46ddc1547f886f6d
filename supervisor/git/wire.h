/* supervisor/git/wire.h - what agentsup and agentsup-git say to each other.
 * The helper's arguments are the gated trees. A message is one packet of NUL-terminated words:
 *   "facts" PATH NAME   ->  the facts, in decimal
 *   "stake" CWD ARGV... ->  the stake ("" for none), then the details */
#pragma once

#include <sys/stat.h>

#include "util/strv.h"

#define GIT_PROGRAM "agentsup-git"
#define IGNORE_NOTHING "!*\n" /* stands for rules that cannot be known */

enum {
    WIRE_SOCKET = 3,
    WIRE_ROOT,     /* the sandbox's root folder */
    WIRE_JOURNAL,  /* a file of notes that only grows */
    WIRE_LIFELINE, /* a pipe that is never written; the helper dies when it closes */
    WIRE_FD_END,
};

enum {
    WIRE_BYTES_MAX = 128 << 10,
    WIRE_NAMES_MAX = 200,
    WIRE_SECONDS_MAX = 5, /* for one answer */
    IGNORE_BYTES_MAX = 1 << 20,
};

enum note_kind {
    NOTE_GLOBAL, /* text: the user's global excludes */
    NOTE_KEPT,   /* text: what the ignore file at path said before the agent touched it */
    NOTE_FOLDER, /* the folder `id` was at path before the agent touched it; "": it moved */
    NOTE_FULL,   /* later notes were lost, so no ignore file can be trusted */
};

struct note_file {
    uint64_t device, inode;
};

/* In the journal it is followed by the path and the text, each with its NUL. */
struct note {
    uint64_t kind, path_size, text_size;
    struct note_file id;
    int64_t started_ms; /* NOTE_GLOBAL: when the run began, by the clock that stamps files */
};

/* A write through another name of an ignore file leaves no note. */
static inline bool changed_by_alias(const struct stat *st, int64_t started_ms)
{
    return st->st_nlink > 1 &&
           st->st_ctim.tv_sec * 1000 + st->st_ctim.tv_nsec / 1000000 >= started_ms;
}

MUST_USE bool wire_send(int socket, const struct strv *words);
/* False at the end of the stream, and for a packet that is too long or not made of words. */
MUST_USE bool wire_receive(int socket, struct strv *words);

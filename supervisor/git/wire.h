/* supervisor/git/wire.h - what the supervisor and agentsup-git say to each other.
 * The helper's arguments are the paths of the gated trees. A request or a reply is one packet of
 * words that each end in NUL:
 *   WIRE_FACTS PATH NAME      ->  the FACT_ bits; and how many bytes of NAME name its topmost
 *                                 folder that is ignored and untracked, or 0. Both are in decimal
 *   WIRE_AT_RISK CWD ARGV...  ->  a summary of what would be lost, or "", and then the details
 *   WIRE_LOSES CWD ARGV...    ->  "0" if it is known to lose nothing, or else ""
 *   WIRE_UPDATE CWD OLD NEW   ->  how many commits the ref gains, how many it loses (with a + if
 *                                 there may be more), and a line about each of the first few; or
 *                                 "" if that is unknown
 *   WIRE_COMPARE SIZE         ->  another size
 * That many raw bytes follow this request and its reply, in packets of their own: pairs of texts,
 * and for each pair the hunks of a unified diff. Each ends in NUL. */
#pragma once

#include <sys/stat.h>

#include "util/buf.h"
#include "util/strv.h"

#define GIT_PROGRAM "agentsup-git"
#define WIRE_FACTS "facts"
#define WIRE_AT_RISK "at-risk"
#define WIRE_LOSES "loses"
#define WIRE_UPDATE "update"
#define WIRE_COMPARE "compare"
#define IGNORE_NOTHING "!*\n" /* takes the place of ignore rules that cannot be known */

/* The descriptors with which the helper starts. */
enum {
    WIRE_SOCKET = 3,
    WIRE_ROOT,     /* the sandbox's root folder */
    WIRE_HISTORY,  /* a growing file of ignore_records; it is emptied if a write to it fails */
    WIRE_LIFELINE, /* a pipe that is never written; the helper dies when the other end closes */
    WIRE_FD_END,
};

enum {
    WIRE_BYTES_MAX = 128 << 10, /* in a packet */
    WIRE_NAMES_MAX = 200,       /* in the details of a reply */
    WIRE_SECONDS_MAX = 5,       /* for one reply */
    WIRE_RAW_MAX = 64 << 20,    /* raw bytes after a request or a reply */
    IGNORE_BYTES_MAX = 1 << 20, /* in an ignore file */
};

enum ignore_record_kind {
    RECORD_START,  /* the run began at `started_ms`, and the text is the user's global excludes */
    RECORD_RULES,  /* the text is what the ignore file at the path held before the agent came */
    RECORD_FOLDER, /* the folder `device`, `inode` was at the path when the agent touched it */
    RECORD_INDEX,  /* the text is the bytes of the index at the path before the agent came */
    RECORD_FULL,   /* later records are lost, so no ignore file can be trusted */
};

/* In the file, a record is followed by its path and its text, each with a NUL. */
struct ignore_record {
    uint64_t kind, path_size, text_size;
    uint64_t device, inode;
    int64_t started_ms; /* by the coarse clock, from which files get their times */
};

/* Whether an ignore file may have been written during the run through another of its hard links.
 * Such a write leaves no record. */
static inline bool changed_through_link(const struct stat *st, int64_t started_ms)
{
    return st->st_nlink > 1 &&
           st->st_ctim.tv_sec * 1000 + st->st_ctim.tv_nsec / 1000000 >= started_ms;
}

/* False if the words are too long for one packet. */
MUST_USE bool wire_pack(const struct strv *words, struct buf *packet);
/* It fails rather than block. */
MUST_USE bool wire_send(int socket, const struct buf *packet);
/* False at the end of the stream, and for a packet that is too long or does not end in NUL. */
MUST_USE bool wire_receive(int socket, struct strv *words);
/* These two block, for as long as the socket's timeouts allow. */
MUST_USE bool wire_send_raw(int socket, const struct buf *bytes);
MUST_USE bool wire_receive_raw(int socket, size_t count, struct buf *bytes);

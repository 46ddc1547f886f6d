/* supervisor/undo/journal.h - a session's record of changes to files, and the copies beside it.
 * An entry is written before the change that it announces, so the record is whole whenever the run
 * is killed. A reader must allow for a change that then failed. docs/undo.md has the format. */
#pragma once

#include <sys/stat.h>

#include "util/buf.h"
#include "util/err.h"

enum op {
    OP_CREATE = 'C',   /* a name is about to appear. If it does, an OP_STAMP follows at once */
    OP_LINK = 'L',     /* `path` is about to be another name of the file at `other` */
    OP_REMOVE = 'D',   /* `other` is a symlink's target */
    OP_MOVE = 'M',     /* from `path` to `other`, which is free */
    OP_EXCHANGE = 'X', /* `path` and `other` trade places */
    OP_WRITE = 'W',    /* its content may change from now on */
    OP_CHMOD = 'H',
    OP_STAMP = 'S',  /* the agent has left the file like this */
    OP_WANTED = 'P', /* in a plan: `path` is to be like this. Mode 0 is nothing */
};

enum {
    ENTRY_BY_GIT = 1 << 0,  /* git's own work in its folder */
    ENTRY_THINNED = 1 << 1, /* no copy, because one was made a moment ago */
    ENTRY_OPEN = 1 << 2,    /* OP_STAMP: the agent may still be writing */
    ENTRY_LINKED = 1 << 4,  /* the file has other names */
    ENTRY_IN_PLACE = 1 << 3 /* OP_WANTED: write into the file, which has other names */
};

/* Inode numbers are reused, so the birth time is part of who a file is. */
struct file_id {
    uint64_t device, inode, born_ns;
};

static inline unsigned file_id_hash(const struct file_id *id)
{
    return (unsigned)(id->inode * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

struct file_state {
    struct file_id id;
    uint64_t mode, size, modified_ns;
};

struct journal_entry {
    enum op op;
    uint64_t time_ms; /* since the epoch */
    uint64_t ticket;  /* of the decision that covered it, or 0 */
    uint64_t flags;
    uint64_t copy; /* the number of the copy of its content, or 0 */
    struct file_state state;
    const char *path, *other; /* never NULL once read */
};

struct journal_entries {
    struct journal_entry *items;
    size_t count;
    size_t length; /* of the file up to the end of its last whole entry */
    char *text;    /* what the strings point into */
};

struct file_state file_state_of(const struct statx *st);
/* Of `name` in `dir` without following it, or with "" of `dir` itself. */
MUST_USE bool file_state_read(int dir, const char *name, struct file_state *state);
bool file_id_same(const struct file_id *a, const struct file_id *b);
/* Open an absolute path, following no symlink on the way. */
int undo_open(const char *path, int flags);

/* A session's undo folder, made if need be; or -1. */
int journal_folder(const char *state_dir, const char *session, bool create);
/* A new file of entries in it, or -1. */
int journal_create(int folder, const char *name);
/* Sets the entry's time. False with errno set, and the file as it was. */
MUST_USE bool journal_append(int fd, struct journal_entry *entry);
/* The same in two steps, for several entries in one write. */
void journal_format(struct buf *text, struct journal_entry *entry);
MUST_USE bool journal_write(int fd, const struct buf *text);
/* A missing file has no entries. */
MUST_USE bool journal_read(int folder, const char *name, struct journal_entries *entries,
                           struct err *e);
void journal_entries_free(struct journal_entries *entries);

/* These return false with errno set, leaving nothing behind. Any thread. */

/* Keep the file at the host's `path` by a hard link, if it is still `id`. */
MUST_USE bool copy_link(int folder, uint64_t number, const char *path, const struct file_id *id);
MUST_USE bool copy_make(int folder, uint64_t number, int from);
/* Another name for a copy in `from_folder`. */
MUST_USE bool copy_share(int folder, uint64_t number, int from_folder, uint64_t from_number);
void copy_drop(int folder, uint64_t number);
int copy_open(int folder, uint64_t number);
/* The whole of `from`, by a reflink where the file system has them. */
MUST_USE bool copy_content(int from, int to);

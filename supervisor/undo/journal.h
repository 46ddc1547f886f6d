/* supervisor/undo/journal.h - the file in which a session records its changes to files.
 * An entry is written before the change that it announces, so no change is missing from the journal
 * however the run is killed. A reader must therefore allow for a change that then failed.
 *
 * The file begins with the line "agentsup-undo 1". An entry is three fields that each end in NUL:
 * the op's letter with ten hexadecimal numbers, `path`, and `other`. The letters, the flags' values
 * and the order of the numbers are a released format. */
#pragma once

#include "supervisor/undo/copy.h"
#include "util/buf.h"
#include "util/err.h"

#define JOURNAL_NAME "journal"

enum op {
    OP_CREATE = 'C',   /* `path` is about to be made. An OP_STATE follows: of no file if it fails */
    OP_LINK = 'L',     /* `path` is about to become a hard link to the file at `other` */
    OP_REMOVE = 'D',   /* `path` is about to be removed. For a symlink, `other` is its target */
    OP_MOVE = 'M',     /* `path` is about to be renamed to `other`, where nothing is */
    OP_EXCHANGE = 'X', /* `path` and `other` are about to trade places */
    OP_WRITE = 'W',    /* the content of `path` may change from here on */
    OP_CHMOD = 'H',    /* the mode of `path` is about to change */
    OP_STATE = 'S',    /* the agent has made, opened or closed a file, which is now in `state` */
    OP_WANTED = 'P',   /* only in a plan file: undo is to put `path` in `state` */
};

enum {
    ENTRY_BY_GIT = 1 << 0,      /* git made the change, inside its own folder */
    ENTRY_RECENT_COPY = 1 << 1, /* there is no copy, because one was made a moment ago */
    ENTRY_OPEN = 1 << 2, /* the agent may still be writing to it; for OP_CREATE, before its OP_STATE
                            is written */
    ENTRY_IN_PLACE = 1 << 3,    /* for OP_WANTED: change the existing file, do not replace it */
    ENTRY_LINKED = 1 << 4,      /* the file has other hard links */
    ENTRY_REGENERABLE = 1 << 5, /* there is no copy, because a build makes the file again */
    ENTRY_FIRST = 1 << 6,       /* the copy holds what the person had, and is never evicted */
    ENTRY_STEP = 1 << 7,        /* for OP_STATE, of no file: a step begins, and `other` names it */
    ENTRY_STEP_NAME = 1 << 8,   /* likewise, but `other` is a better name for the latest step */
    ENTRY_STILL_OPEN = 1 << 9,  /* for OP_WRITE: the file was open for writing as a step began */
    ENTRY_OWN = 1 << 10,        /* the file was the agent's own */
    ENTRY_REWRITTEN = 1 << 11,  /* the agent had written all that it held */
    ENTRY_UNSEEN = 1 << 12,     /* with ENTRY_OPEN: closed after all, but only `id` is known */
    ENTRY_HAS_OWNER = 1 << 13,  /* for OP_WANTED: `ticket` is the file's uid << 32 | gid */
    ENTRY_WHOSE = ENTRY_OWN | ENTRY_REWRITTEN,
};

struct journal_entry {
    enum op op;
    uint64_t time_ms; /* since the epoch */
    uint64_t ticket;  /* identifies the decision that allowed the change, or is 0 */
    uint64_t flags;
    uint64_t copy;            /* the number of the copy that holds the content, or 0 */
    struct file_state state;  /* of the file before the change, unless the op says otherwise */
    const char *path, *other; /* NULL is written as "", and read back as "" */
};

struct journal_entries {
    struct journal_entry *items;
    size_t count;
    size_t length; /* of the file, up to the end of its last whole entry */
    char *text;    /* the file's content, into which the entries' strings point */
};

/* Open a session's undo folder with O_PATH. Returns -1 with errno set. */
int journal_folder(const char *state_dir, const char *session, bool create);
/* Open a file of entries for appending, and create it if it is missing. Fails likewise. */
int journal_create(int folder, const char *name);

/* Set the entry's time and write the entry. Failure sets errno, and leaves the file as it was. */
MUST_USE bool journal_append(int fd, struct journal_entry *entry);
/* The two halves of journal_append, for putting several entries in one write. */
void journal_format(struct buf *text, struct journal_entry *entry);
MUST_USE bool journal_write(int fd, const struct buf *text);

/* A missing file has no entries, and a last entry that a crash cut short is left out. */
MUST_USE bool journal_read(int folder, const char *name, struct journal_entries *entries,
                           struct err *e);
void journal_entries_free(struct journal_entries *entries);
/* Whether `file` may be what a process made that was killed just after the OP_CREATE entry `last`.
 */
bool journal_could_have_made(const struct journal_entry *last, const struct file_state *file);

#define OWNED_ENTRIES __attribute__((cleanup(journal_entries_free))) struct journal_entries

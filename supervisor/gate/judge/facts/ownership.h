/* supervisor/gate/judge/facts/ownership.h - whose file is it, and what else has it been called?
 * The broker makes every new file, so the agent's own files are known. Every other file is the
 * person's, and stays theirs through a rename or a hard link. A new file that takes the name of one
 * of the person's, as in an atomic save, is theirs too. Any thread. */
#pragma once

#include <sys/stat.h>

#include "supervisor/undo/journal.h"
#include "util/strv.h"

struct ownership;

/* An own file counts as young for `grace_ms`. */
struct ownership *ownership_new(int64_t grace_ms);
void ownership_free(struct ownership *ownership);

/* Those of FACT_OWN, FACT_YOUNG and FACT_REWRITTEN that hold. */
unsigned ownership_facts(struct ownership *ownership, const struct statx *st);
bool ownership_is_own(struct ownership *ownership, const struct statx *st);
/* Whether this run created the file, as its own or in place of one of the person's. */
bool ownership_is_made_here(struct ownership *ownership, const struct statx *st);
/* Whether such a file has been renamed or linked. It has no former names. */
bool ownership_was_moved(struct ownership *ownership, const struct statx *st);

/* Process `by` has created a file. */
void ownership_created(struct ownership *ownership, const char *path, const struct statx *st,
                       pid_t by);
/* The person has put back a file that the agent had made, or had written whole. */
void ownership_restored(struct ownership *ownership, const struct statx *st, bool own,
                        bool rewritten);
/* The agent has emptied a file on opening it. Whose it is does not change. */
void ownership_emptied(struct ownership *ownership, const struct statx *st);
/* The agent has closed a file, or has been given it for writing. If its size changes between a
 * close and the next open, the person has put something in it, and it becomes theirs. */
void ownership_closed(struct ownership *ownership, const struct file_state *file);
void ownership_opened(struct ownership *ownership, const struct statx *st);
/* A name has been removed. If the file was the person's, so is the next file that process
 * `replacing_pid` puts there. 0 stands for any process. */
void ownership_removed(struct ownership *ownership, const char *path, const struct statx *st,
                       pid_t replacing_pid);
/* A file or folder has got a new name. With `from_stays` it keeps its old one too. */
void ownership_moved(struct ownership *ownership, const char *from, const char *to,
                     const struct statx *st, pid_t by, bool from_stays);
/* Two names have traded what they hold. */
void ownership_exchanged(struct ownership *ownership, const char *a, const struct statx *a_st,
                         const char *b, const struct statx *b_st, pid_t by);
/* `link` is a symlink to `target`, so the rules that protect the link protect the target too. */
void ownership_symlinked(struct ownership *ownership, const char *link, const char *target);

/* Adds the names that `path` had before it, or a folder above it, was moved or hard-linked. */
void ownership_former_names(struct ownership *ownership, const char *path, struct strv *names);
/* Adds the names by which known symlinks lead to `path`. */
void ownership_link_names(struct ownership *ownership, const char *path, struct strv *names);
/* The name that the file at `path` was last moved from, and by which process; or NULL. */
char *ownership_moved_from(struct ownership *ownership, const char *path, pid_t *by);

/* supervisor/gate/judge/facts/ownership.h - whose file is it, and what else has it been called?
 * The broker sees every creation, so it knows this run's own files. Everything else is the
 * person's, and stays theirs through a rename, a hard link or an atomic save. Any thread. */
#pragma once

#include <sys/stat.h>

#include "supervisor/undo/journal.h"
#include "util/strv.h"

struct ownership;

struct ownership *ownership_new(int64_t grace_ms);
void ownership_free(struct ownership *ownership);

/* FACT_OWN and FACT_YOUNG. */
unsigned ownership_facts(struct ownership *ownership, const struct statx *st);
/* Whether this run wrote the file, as its own or in place of one of the person's. */
bool ownership_is_made_here(struct ownership *ownership, const struct statx *st);

/* `by` created a file. If its name is one that a file of the person's left, it is theirs. */
void ownership_created(struct ownership *ownership, const char *path, const struct statx *st,
                       pid_t by);
/* The agent has closed a file, or is given it to write. If its size changes in between, the person
 * has put something in it, and it is theirs. */
void ownership_closed(struct ownership *ownership, const struct file_state *file);
void ownership_opened(struct ownership *ownership, const struct statx *st);
/* A name was removed. What `replacing_pid` creates there next takes its place; 0 is anybody. */
void ownership_removed(struct ownership *ownership, const char *path, const struct statx *st,
                       pid_t replacing_pid);
/* A file or folder got a new name, and with `from_stays` kept its old one too. */
void ownership_moved(struct ownership *ownership, const char *from, const char *to,
                     const struct statx *st, pid_t by, bool from_stays);
/* Two names traded what they hold. */
void ownership_exchanged(struct ownership *ownership, const char *a, const struct statx *a_st,
                         const char *b, const struct statx *b_st, pid_t by);
/* `link` is a symlink to `target`, so what protects the one protects the other. */
void ownership_symlinked(struct ownership *ownership, const char *link, const char *target);

/* Add the names that `path` had before it, or a folder above it, was moved or hard-linked. */
void ownership_former_names(struct ownership *ownership, const char *path, struct strv *names);
/* Add the names that known symlinks give it. */
void ownership_link_names(struct ownership *ownership, const char *path, struct strv *names);
/* The name that this very file was last moved from, and by whom; or NULL. */
char *ownership_moved_from(struct ownership *ownership, const char *path, pid_t *by);

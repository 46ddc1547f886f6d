/* supervisor/gate/judge/ownership.h - whose file is it, and what else has it been called?
 * The broker sees every creation, so it knows this run's own files. Everything else is the
 * person's, and stays theirs through a rename, a hard link or an atomic save. Any thread. */
#pragma once

#include <sys/stat.h>

#include "supervisor/undo/journal.h"
#include "util/strv.h"

struct ledger;

struct ledger *ledger_new(int64_t grace_ms);
void ledger_free(struct ledger *ledger);

/* FACT_OWN and FACT_YOUNG. */
unsigned ledger_facts(struct ledger *ledger, const struct statx *st);
/* Whether this run wrote the file, as its own or in place of one of the person's. */
bool ledger_is_made_here(struct ledger *ledger, const struct statx *st);

/* `by` created a file. If its name is one that a file of the person's left, it is theirs. */
void ledger_created(struct ledger *ledger, const char *path, const struct statx *st, pid_t by);
/* The agent has closed a file, or is given it to write. If its size changes in between, the person
 * has put something in it, and it is theirs. */
void ledger_closed(struct ledger *ledger, const struct imprint *file);
void ledger_opened(struct ledger *ledger, const struct statx *st);
/* A name was removed. What `heir_of` creates there next takes its place; 0 is anybody. */
void ledger_removed(struct ledger *ledger, const char *path, const struct statx *st, pid_t heir_of);
/* A file or folder got a new name, and with `from_stays` kept its old one too. */
void ledger_moved(struct ledger *ledger, const char *from, const char *to, const struct statx *st,
                  pid_t by, bool from_stays);
/* Two names traded what they hold. */
void ledger_exchanged(struct ledger *ledger, const char *a, const struct statx *a_st, const char *b,
                      const struct statx *b_st, pid_t by);
/* `link` is a symlink to `target`, so what protects the one protects the other. */
void ledger_symlinked(struct ledger *ledger, const char *link, const char *target);

/* Add the names that `path` had before it, or a folder above it, was moved or hard-linked. */
void ledger_former_names(struct ledger *ledger, const char *path, struct strv *names);
/* Add the names that known symlinks give it. */
void ledger_link_names(struct ledger *ledger, const char *path, struct strv *names);
/* The name that this very file was last moved from, and by whom; or NULL. */
char *ledger_moved_from(struct ledger *ledger, const char *path, pid_t *by);

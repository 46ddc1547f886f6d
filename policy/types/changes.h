/* policy/types/changes.h - what a run has changed, and in which steps, as plain data that the
 * supervisor and the screens share. Paths and commands are raw bytes from the sandbox. */
#pragma once

#include "util/strv.h"

/* A diff for a screen is escaped text. Each line begins as in a hunk of a unified diff, or with one
 * of these. */
#define DIFF_HEADING "="
#define DIFF_REMARK "!"

/* One command that the agent started, with all its children, or one burst of its own edits. It
 * lasts from its first change to the next step's first. */
struct step {
    unsigned number; /* from 1, among the steps that have files; else 0 */
    int64_t time_ms; /* since the epoch */
    char *command;
    struct strv files;             /* absolute, sorted, and none of git's own */
    bool moves_refs;               /* git moved a branch, a tag, HEAD or the stash */
    uint64_t tickets[16];          /* of the first decisions that allowed its changes; then 0 */
    size_t first_entry, end_entry; /* in the journal */
};

struct steps {
    struct step *items;
    size_t count;
};

enum moment_kind {
    MOMENT_ENTER, /* the person pressed Enter */
    MOMENT_ASKED, /* a question that is open, or was withdrawn */
    MOMENT_ALLOWED,
    MOMENT_DENIED,
    MOMENT_RUNNING, /* a command that has not ended */
};

/* What a timeline shows besides the steps. */
struct moment {
    int64_t time_ms; /* since the epoch */
    enum moment_kind kind;
    uint64_t ticket; /* of a question */
    char *text;      /* or NULL */
};

/* The latest few thousand, oldest first. Start from {0}. */
struct moments {
    struct moment *items;
    size_t count;
};

struct changed_file {
    char *path;
    char mark;             /* A, M or D, as in `git status` */
    size_t added, removed; /* lines */
    const char *remark;    /* why no lines were counted, or NULL; a constant */
};

struct changes {
    struct changed_file *files; /* sorted, without build output */
    size_t count, added, removed;
    char *build;   /* a line about the build output, or NULL */
    char *failure; /* why nothing is known, or NULL */
    struct steps steps;
};

/* A part of a run's changes, to show or to take back. */
struct change_choice {
    unsigned step;    /* to show, or to go back to; 0 shows all, or goes back to the start */
    const char *path; /* only this one, or NULL */
    uint64_t ticket;  /* only what this decision allowed, or 0 */
    bool force, git;  /* as the flags of `undo` */
};

/* The start of the text is copied. */
void moments_add(struct moments *moments, struct moment moment);
void moments_free(struct moments *moments);
void steps_free(struct steps *steps);
void changes_free(struct changes *changes);

#define OWNED_STEPS __attribute__((cleanup(steps_free))) struct steps

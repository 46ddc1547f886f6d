/* supervisor/gate/judge/prescan.h - look through a whole tree on a worker, before a call goes on.
 * Renaming a folder moves every name in it, so each of them has to be judged. And a command such as
 * `rm -r` must ask before anything goes, even if the first file that it reaches needs no question.
 */
#pragma once

#include "supervisor/gate/judge/ask/review.h"
#include "supervisor/gate/judge/facts/match.h"

struct prescan {
    struct strv scope;
    char *from, *to; /* of a rename; NULL for a delete */
    struct statx st; /* of the folder that is renamed */

    /* The result. */
    char *found;             /* a name that is not simply allowed, or NULL */
    struct gate_match match; /* for that name */
    bool unreadable;         /* a part of the tree could not be looked at */
    bool moves_persons;      /* the rename moves a regular file that is not the agent's own */

    /* The rest is private to prescan.c. */
    struct review *review;
    struct fact_source source;
    bool tightening_approved; /* what only an untrusted file asks about in the scope may go */
    int64_t begun_ms;         /* by the clock that stamps files */
    struct prescan *prev, *next;
};

/* These have the call wait, and run it again with review->prescan set. */
MUST_USE enum judgement prescan_deletes(struct review *review, const struct strv *scope);
/* Each name in the folder is judged as a write, at its old place and at its new one. */
MUST_USE enum judgement prescan_rename(struct review *review, const struct change *change);
void prescan_free(struct prescan *prescan);
/* Whether a new name at `path` could be missed by the scan for a rename, and so has to wait. */
bool prescan_is_under_way(const struct judge *judge, const char *path);

/* A scan for deletes found nothing to ask about. Its scope counts as clean while the caller goes on
 * deleting, so that it is not scanned again for each file. */
void clean_scope_add(struct review *review, const struct prescan *prescan);
/* Whether `path` is in a scope that is clean for the caller. If so, the scan saw every file there
 * that last changed before *scanned_ms. */
bool clean_scope_find(const struct review *review, const char *path, int64_t *scanned_ms);
/* Files of the person's have moved, so a scope that they went into is no longer clean. */
void clean_scopes_note_move(struct judge *judge, const char *from, const char *to);
void clean_scopes_free(struct judge *judge);

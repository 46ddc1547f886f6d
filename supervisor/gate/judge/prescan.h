/* supervisor/gate/judge/prescan.h - walk trees on a worker, assessing every name in them. */
#pragma once

#include "supervisor/gate/call/call.h"
#include "supervisor/gate/judge/facts/match.h"

/* Called for each name, a folder before its contents. Returns whether to go on. */
typedef bool prescan_visit_fn(void *arg, const char *path, const struct statx *st);

/* Walk a scope without following symlinks. False when part of it could not be read. Any thread. */
bool prescan_walk(struct gate *gate, const struct strv *scope, prescan_visit_fn *visit, void *arg);

/* Who is asking, copied so that a worker can assess on their behalf. */
struct stand_in {
    struct fact_source source;
    struct strv chain;
};

void stand_in_init(struct stand_in *stand_in, struct caller *caller);

/* A search, for a parked call, for the first name that is not plainly allowed. */
struct prescan {
    struct call *call;
    struct stand_in stand_in;
    struct strv scope;
    char *from, *to; /* of a rename; NULL for a delete */
    struct statx st; /* of the folder being renamed */

    int64_t begun_ms; /* by the clock that stamps files */
    char *found;      /* its path, or NULL */
    struct finding finding;
    bool unreadable;
};

/* Park the call, and run it again with call->survey set. These take the scope's contents over. */
void prescan_deletes(struct call *call, struct strv *scope);
/* Every name below `from` and `to` is assessed as written, in both places. */
void prescan_rename(struct call *call, struct strv *scope, const struct change *change);
/* Whether a name at `path` would slip behind a rename's walk, and so has to wait for it. */
bool prescan_holds(const struct gate *gate, const char *path);
void prescan_free(struct prescan *prescan);

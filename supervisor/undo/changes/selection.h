/* supervisor/undo/changes/selection.h - find the session that `diff` or `undo` is to work on, and
 * plan the undoing of the chosen part of it. */
#pragma once

#include "db/db.h"
#include "supervisor/config/project.h"
#include "supervisor/undo/changes/undo_plan.h"

/* What the person chose. A member that is 0 or NULL leaves nothing out. */
struct selection_request {
    const char *session; /* a name, a prefix of one, or "last", which is the default */
    int64_t decision;    /* the id of a row of the log, which implies its session */
    int64_t since_ms;
    char **paths;    /* as typed; never NULL, but ends in NULL */
    bool force, git; /* as in struct undo_filter */
};

/* Start with plan.folder at -1. */
struct selection {
    char name[DB_NAME_LENGTH + 1];
    char *workspace, *project;
    char *moved_from; /* where the workspace was, if it has moved here since; or NULL */
    bool gone;        /* the workspace is not where it was, and is not known to be here */
    char *command;    /* quoted for a shell; NULL if the log does not hold the session */
    int64_t started_ms;
    bool running;
    struct strv paths; /* those of the request, made absolute */
    struct undo_plan plan;
};

/* Keeps `prune` away from the session's copies until selection_free, which the caller must call
 * whatever the result. */
MUST_USE bool selection_load(struct selection *selection, const struct selection_request *request,
                             struct db *db, const struct project *project, struct err *e);
/* If the session changed nothing or worked elsewhere, find the latest other one that has changes in
 * the current workspace. False if there is no reason to look, or no such session. */
bool selection_find_likelier(const struct selection *selection, struct db *db,
                             const struct project *project, char name[static DB_NAME_LENGTH + 1]);
/* The changed path, relative to the session's workspace if it lies inside. It is borrowed. */
const char *selection_path(const struct selection *selection, const struct path_change *change);
void selection_free(struct selection *selection);

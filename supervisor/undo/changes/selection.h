/* supervisor/undo/changes/selection.h - find the session that `diff` or `undo` is to work on, and
 * plan the undoing of the chosen part of it. */
#pragma once

#include "db/db.h"
#include "policy/types/changes.h"
#include "supervisor/config/project.h"
#include "supervisor/undo/changes/undo_plan.h"

/* What the person chose. A member that is 0 or NULL leaves nothing out. */
struct selection_request {
    const char *session; /* a name, a prefix of one, or "last", which is the default */
    int64_t decision;    /* the id of a row of the log, which implies its session */
    int64_t since_ms;
    char **paths;    /* as typed; never NULL, but ends in NULL */
    bool force, git; /* these and the next are as in struct undo_filter */
    enum step_use step_use;
    unsigned step;
    bool takes_paths; /* so an unknown session may be a path that lacks its -- */
    bool wants_run;   /* "last" is as for selection_find_run, as it is with a step */
    bool outlines; /* see outline.h: if the workspace is gone or, with `wants_run`, all is undone */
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
    bool undone;              /* so the plan is an outline of what the run had changed */
    unsigned step;            /* that of the request */
    struct strv paths;        /* those of the request, made absolute */
    struct later_undos undos; /* looked for only if the request is about steps or a run */
    struct undo_plan plan;
};

/* Keeps `prune` away from the session's copies until selection_free, which the caller must call
 * whatever the result. */
MUST_USE bool selection_load(struct selection *selection, const struct selection_request *request,
                             struct db *db, const struct project *project, struct err *e);
/* The same for the session that `word` names, but it lists the steps and plans nothing. */
MUST_USE bool selection_load_steps(struct selection *selection, const char *word, struct db *db,
                                   const struct project *project, struct steps *steps,
                                   struct err *e);
/* The id of the session that `word` names. For NULL and "last", an undo stands for the run that it
 * goes back to. */
MUST_USE bool selection_find_run(struct db *db, const struct project *project, const char *word,
                                 int64_t *id, struct err *e);
/* If the session is an undo, the name of the session that it is to undo; or else NULL. */
const char *selection_undone_by(const struct db_session *session);
/* If the session changed nothing or worked elsewhere, find the latest other one that has changes in
 * the current workspace. False if there is no reason to look, or no such session. */
bool selection_find_likelier(const struct selection *selection, struct db *db,
                             const struct project *project, char name[static DB_NAME_LENGTH + 1]);
/* The changed path, relative to the session's workspace if it lies inside. It is borrowed. */
const char *selection_path(const struct selection *selection, const struct path_change *change);
void selection_free(struct selection *selection);

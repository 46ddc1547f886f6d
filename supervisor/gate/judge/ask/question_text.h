/* supervisor/gate/judge/ask/question_text.h - everything that a question says. No I/O.
 * The sentences that depend on a tool or a file name are in policy/tables/questions.table. */
#pragma once

#include "supervisor/gate/judge/facts/match.h"

#define NAMED_IN_DETAILS 200

/* What a delete of several files would remove, as far as it has been counted. */
struct delete_count {
    size_t files, unsaved;
    struct strv unsaved_names; /* the first NAMED_IN_DETAILS */
    char *repository;          /* a .git folder among them, or NULL */
    bool finished;
};

/* With `by_git`, the scope is a work tree in which git is about to discard something. */
struct wording word_change(const struct project *project, const struct change *change,
                           const struct gate_match *match, const struct strv *scope, bool by_git);
struct wording word_delete_count(const struct project *project, const struct strv *scope,
                                 const struct delete_count *count);
struct wording word_exec(const char *command, const struct gate_match *match);
struct wording word_connect(const char *target, const struct net_route *route,
                            bool resolves_locally);

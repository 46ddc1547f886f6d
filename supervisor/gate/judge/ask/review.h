/* supervisor/gate/judge/ask/review.h - the judge's state: for the run, and for one call. */
#pragma once

#include "supervisor/gate/judge/facts/git_lookup.h"

/* Each list is private to the module that is named beside it. */
struct judge {
    struct facts facts;
    struct regenerable *regenerable;    /* regenerable.c */
    struct held_answer *answers;        /* answers.c */
    struct coverage *last_ended;        /* answers.c */
    struct pending_question *questions; /* pending_question.c */
    struct worker count_worker;         /* question_count.c */
    struct strv just_allowed;           /* file_question.c */
    int64_t just_allowed_ms;            /* file_question.c */
    struct strv hints_given;            /* exec.c */
    const char *last_hint;              /* exec.c */
    pid_t last_hinted;                  /* exec.c */
    struct log_batch *batches;          /* log_batch.c */
    struct prescan *scans;              /* prescan.c */
    struct clean_scope *clean_scopes;   /* prescan.c */
    struct worker scan_worker;          /* prescan.c */
    struct connection *unlogged;        /* connection.c */
};

struct review {
    struct judge *judge;
    struct call *call;
    struct review_status status;
    bool deletes_quietly; /* a rule lets it delete a file of the person's */

    /* While the call waits for an answer. */
    struct pending_question *question;
    struct watch watch; /* on its process */
    struct review *prev, *next;

    /* What was learnt while the call waited. */
    struct git_lookups lookups;
    struct prescan *prescan;       /* or NULL */
    struct connection *connection; /* that the relay is trying to make, or NULL */
    bool resolves_locally;         /* the name to connect to leads to this machine */
};

static inline struct fact_source review_source(struct review *review)
{
    return fact_source_for_call(&review->judge->facts, &review->lookups);
}

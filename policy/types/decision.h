/* policy/types/decision.h - questions, answers and the record of both, as plain data that the gate,
 * the queue, the screen and the store share. Strings may be raw bytes from the sandbox, or NULL. */
#pragma once

#include "policy/types/request.h"

enum decision_result {
    DECISION_ALLOW,
    DECISION_DENY,
    DECISION_WITHDRAWN
};
enum decider {
    BY_PERSON,
    BY_REMEMBERED,
    BY_RULE,
    BY_NO_TERMINAL,
    BY_TIMEOUT,
    BY_ERROR
};
enum remember {
    REMEMBER_NOT,
    REMEMBER_SESSION,
    REMEMBER_PROJECT,
    REMEMBER_GLOBAL
};

/* What the agent wanted and which program wanted it: the part of a row of the log that is known
 * before the verdict. */
struct subject {
    enum kind kind;
    char *target;
    struct strv argv; /* the command being started, else the one that made the call */
    char *cwd;
    char *rule;             /* the winning rule's text */
    struct strv scope;      /* absolute paths that the decision covers; folders end in a slash */
    struct request request; /* with every fact that was looked up */
};

/* What `at_risk` reads until the question is reworded with the count. */
#define WORDING_COUNTING "counting..."

/* What a question says. It can be replaced while the question is open, as counts come in. */
struct wording {
    char *summary;       /* "Delete up to 214 files in src/" */
    char *at_risk;       /* "3 not in git: src/new.c src/plan.md +1" */
    struct strv details; /* more lines for the details view */
};

struct question {
    int64_t id;        /* its row in the store, set by the queue */
    uint64_t ticket;   /* by which the journal knows it, set by the queue */
    int64_t opened_ms; /* clock_steady_ms, set by the queue */
    struct subject subject;
    struct wording wording;
    /* Neither of these is stored or recorded, and either may be NULL. */
    char *command;             /* as the model wrote it, of which the caller is a part */
    char *diff;                /* of the file, as in changes.h. It may hold secrets */
    struct strv suggestions;   /* rules to remember, from policy_suggest_rules; never empty */
    size_t default_suggestion; /* the index that is used unless the person picks another */
};

struct answer {
    enum decision_result result;
    enum decider by;
    enum remember remember;
    size_t suggestion; /* which of the question's suggested rules to remember */
    char *message;     /* for the agent */
    bool kill;         /* end the command as well */
};

/* A row of the log, as the live screen lists it. */
struct recent_decision {
    int64_t time_ms; /* since the epoch */
    enum kind kind;
    enum decision_result result;
    enum decider by;
    char *target;
    int64_t rule_id; /* the remembered rule that it made or was decided by; 0 if none is left */
    char *rule;      /* that rule's text, or NULL */
};

/* The word for each value, as the log stores it and the commands print it. */
extern const char *const decision_result_names[];
extern const char *const decider_names[];
extern const char *const remember_names[]; /* NULL for REMEMBER_NOT */

/* Who decided, as a denial names them to the agent. */
extern const char *const decider_phrases[];
/* A sentence that says who denied the request, so that a model stops instead of trying another way.
 * `message` is the person's, or NULL. It is not escaped. */
char *decision_denial(const struct request *request, const char *by, const char *message);

static inline bool subject_is_from_shell(const struct subject *subject)
{
    return subject->request.facts & FACT_SHELL;
}

void subject_free(struct subject *subject);
void wording_free(struct wording *wording);
void question_free(struct question *question); /* frees the struct itself too */

/* supervisor/gate/judge/ask/coverage.h - which calls one question, and later its answer, stands
 * for. It stands for calls by the process that asked and by its descendants. For a change to files,
 * those are the calls within the scope that was shown. */
#pragma once

#include "policy/types/request.h"
#include "supervisor/gate/process/caller.h"

struct coverage {
    struct request request; /* the one that was asked about */
    enum verdict verdict;   /* VERDICT_ASK until there is an answer */
    uint64_t serial;        /* of two that cover a call, the one that was asked later applies */

    struct process_id holder, parent;
    char *program;     /* that asked; for an exec, the one that it starts */
    bool program_only; /* the holder is a loop, and only this program in it is covered */
    bool holder_only;  /* the holder's descendants are not covered by an approval */
    int64_t used_ms;   /* when the answer came or was last applied */
    int64_t idle_ms;   /* it lapses when unused for this long; with 0, only when the holder ends */

    struct {
        struct strv scope;
        char *at_risk; /* if not NULL, the answer is for exactly this risk */
        char *content; /* likewise */
    } files;
    struct {
        char *rule;       /* that asked, or that allowed it */
        bool by_rule;     /* a rule allowed it, so nobody saw it */
        uint64_t call_id; /* of the call that asked */
    } exec;
};

/* Whether a coverage that the caller holds applies to the call being judged. */
typedef bool covers_fn(const struct coverage *coverage, const void *arg);

/* Copies the request. */
struct coverage *coverage_new(const struct caller *caller, const struct request *request);
void coverage_free(struct coverage *coverage);
bool coverage_is_held_by(const struct coverage *coverage, const struct caller *caller);
/* Whether it can stand for a call whose match has these facts. If only an untrusted project file
 * asked, then nothing but a denial stands for a call that another rule asks about. */
bool coverage_reaches(const struct coverage *coverage, unsigned facts);
/* Whether it is about deleting, and this move puts files in its scope that the person did not see.
 */
bool coverage_is_outdated_by(const struct coverage *coverage, const char *from, const char *to);

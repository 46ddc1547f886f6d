/* db/db.h - the store: sessions, decisions and remembered rules, shared by all of a user's runs.
 * Trusts:   the state folder, which only the user can enter. No stored string: they are kept byte
 *           for byte, and must be escaped before they are shown.
 * Promises: a database of a newer version is never written, and a damaged one is never deleted.
 * Caller:   one thread at a time for each handle. Any call can wait for the disk or a lock. */
#pragma once

#include "policy/types/decision.h"
#include "util/err.h"

struct db;

enum db_mode {
    DB_RUN,     /* create the store if need be, and replace a damaged one */
    DB_INSPECT, /* create nothing: a missing store reads as empty */
};

struct db *db_open(const char *state_dir, enum db_mode mode, struct err *e);
void db_close(struct db *db);
/* For a reader that stays: notice runs that have died, and a store created, since db_open. */
MUST_USE bool db_refresh(struct db *db, struct err *e);
/* Where db_open moved a damaged database, or NULL. */
const char *db_kept_aside(const struct db *db);
/* Whether a call found damage. The next db_open for a run then starts a new database. */
bool db_is_corrupt(const struct db *db);

/* Every change goes between these. A `durable` commit survives a power cut, and any commit survives
 * a crash of the program. db_finish commits if `ok`, else rolls back and leaves *e alone. */
MUST_USE bool db_begin(struct db *db, bool durable, struct err *e);
MUST_USE bool db_finish(struct db *db, bool ok, struct err *e);

/* ---- Sessions ---- */

enum {
    DB_NAME_LENGTH = 10
};

struct db_session {
    int64_t id;
    char name[DB_NAME_LENGTH + 1]; /* the id that people see */
    const char *project, *workspace, *cwd;
    struct strv argv;
    int64_t started_ms, ended_ms; /* since the epoch; ended_ms is 0 while it runs */
    bool running;
    int status;            /* the exit status, or -1 while it runs and when it was killed */
    int64_t asked, denied; /* rows; only in listings */
};

/* Fills in id, name and started_ms, and closes the records of runs that were killed. The session
 * counts as running until db_close or the death of the process. A transaction of its own. */
MUST_USE bool db_session_begin(struct db *db, struct db_session *session, struct err *e);
/* Also withdraws its open questions and drops its session rules. */
MUST_USE bool db_session_end(struct db *db, int64_t session, int status, struct err *e);
/* `word` is a name, a unique prefix, or "last" of `project`. No match is e->code ENOENT. */
MUST_USE bool db_session_find(struct db *db, const char *word, const char *project, int64_t *id,
                              struct err *e);
typedef void db_session_fn(void *arg, const struct db_session *session);
/* Oldest first; all of them when `only` is 0. */
MUST_USE bool db_sessions(struct db *db, int64_t only, db_session_fn *each, void *arg,
                          struct err *e);
/* Oldest first, of the ids from `low` to `high`: the `most` highest, or with a negative `most` the
 * lowest. A `grep` must be in the name, workspace or command, or match one of the decisions. */
MUST_USE bool db_sessions_page(struct db *db, int64_t low, int64_t high, int64_t most,
                               const char *grep, db_session_fn *each, void *arg, struct err *e);

/* The folder in which each running session has NAME.lock and NAME.sock. */
char *db_running_folder(const char *state_dir);

/* ---- Decisions ---- */

struct db_verdict {
    enum decision_result result;
    enum decider by; /* means nothing for a withdrawn question */
    enum remember remember;
    char *message;
    bool killed;
    int64_t waited_ms;
    int64_t rule_id; /* the rule that this answer made, or 0 */
};

/* Sums over the connections that a row covered. */
struct db_traffic {
    bool measured;
    int64_t sent, received, duration_ms;
};

struct db_decision {
    int64_t id, session;
    const char *session_name; /* only in listings */
    uint64_t ticket;          /* names the row within its session for later changes; or 0 */
    int64_t time_ms;
    struct subject subject;
    char *summary, *at_risk; /* what the question said */
    bool asked, flagged;
    bool open; /* no verdict yet */
    struct db_verdict verdict;
    int64_t count;
    struct db_traffic traffic;
};

/* Fills in row->id. */
MUST_USE bool db_decision_add(struct db *db, struct db_decision *row, struct err *e);
/* These change the row that has row->session and row->ticket. The first sets the verdict, and the
 * rule if subject.rule is not NULL; the second summary and stake; the third the count. */
MUST_USE bool db_decision_close(struct db *db, struct db_decision *row, struct err *e);
MUST_USE bool db_decision_reword(struct db *db, struct db_decision *row, struct err *e);
MUST_USE bool db_decision_count(struct db *db, struct db_decision *row, struct err *e);
/* Adds row->traffic to what that row has. */
MUST_USE bool db_decision_traffic(struct db *db, struct db_decision *row, struct err *e);
void db_decision_free(struct db_decision *row);

enum db_state {
    DB_DECIDED,
    DB_OPEN,
    DB_EITHER /* an open row is listed even if `verdict` or `grep` may rule it out later */
};

/* Zeroes match every decided row. */
struct db_filter {
    int64_t id, after_id, before_id, session, since_ms;
    const char *project;
    enum db_state state;
    bool asked, flagged;
    const char *kind, *verdict; /* as kind_name and decision_result_name spell them */
    const char *grep;           /* in target, command, rule or message, whatever the ASCII case */
    int64_t last;               /* only this many, from the end */
    int64_t first;              /* or from the start */
};

typedef void db_decision_fn(void *arg, const struct db_decision *row);
/* In order of id. A row is valid during the call. */
MUST_USE bool db_decisions(struct db *db, const struct db_filter *filter, db_decision_fn *each,
                           void *arg, struct err *e);
/* The id of the newest row, or 0. */
MUST_USE bool db_decisions_end(struct db *db, int64_t *id, struct err *e);

/* ---- Remembered rules ---- */

struct db_rule {
    int64_t id; /* never used twice */
    enum remember remember;
    int64_t session; /* that made it */
    const char *session_name, *project, *workspace;
    const char *text; /* policy lines, with "\n" between */
    int64_t time_ms;
};

/* Needs remember, session and text, and fills in id. It takes the place of an equal rule. */
MUST_USE bool db_rule_add(struct db *db, struct db_rule *rule, struct err *e);
/* No such rule is not an error: *found says. */
MUST_USE bool db_rule_forget(struct db *db, int64_t id, bool *found, struct err *e);
typedef void db_rule_fn(void *arg, const struct db_rule *rule);
/* Oldest first: those that apply to `session`, or with 0 all that apply anywhere. */
MUST_USE bool db_rules(struct db *db, int64_t session, db_rule_fn *each, void *arg, struct err *e);
/* From within `each`: make the listing end at once, as a failure. */
void db_rules_abandon(struct db *db);
/* Whether the store holds more than `count` rules in all, at a cost that `count` bounds. */
MUST_USE bool db_rules_exceed(struct db *db, int64_t count, bool *more, struct err *e);
/* The rule that this row made or was decided by, if it is still remembered; else *id is 0 and
 * *text NULL. The caller frees the text. */
MUST_USE bool db_rule_behind(struct db *db, const struct db_decision *row, int64_t *id, char **text,
                             struct err *e);

/* ---- Trusted project files ---- */

/* The text that was last accepted in this workspace, else in any worktree of its project, else
 * NULL. The caller frees it. */
MUST_USE bool db_trust_find(struct db *db, const char *project, const char *workspace, char **text,
                            struct err *e);
MUST_USE bool db_trust_set(struct db *db, const char *project, const char *workspace,
                           const char *text, struct err *e);
/* In every worktree of the project. */
MUST_USE bool db_trust_forget(struct db *db, const char *project, struct err *e);

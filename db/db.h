/* db/db.h - the store: sessions, decisions, remembered rules and trusted project files, in one
 * SQLite database that all of a user's runs share.
 * Trusts:   the state folder, which only the user can enter. It trusts no stored string: strings
 *           are kept byte for byte, and must be escaped before they are shown.
 * Promises: a database of a newer version is never written, and a corrupt one is never deleted.
 * Caller:   use a handle from one thread at a time. Any call can wait for the disk or a lock. */
#pragma once

#include "policy/types/decision.h"
#include "util/err.h"

#define DB_FILE "agentsup.db" /* in the state folder */

struct db;

enum db_mode {
    DB_RUN,     /* create the store if need be, and replace a corrupt one */
    DB_INSPECT, /* create nothing: a missing store reads as empty */
};

struct db *db_open(const char *state_dir, enum db_mode mode, struct err *e);
void db_close(struct db *db);
/* For a long-lived reader: notice runs that have died since db_open, and a store that has been
 * created since. */
MUST_USE bool db_refresh(struct db *db, struct err *e);
/* The path to which db_open moved a corrupt database, or NULL. */
const char *db_kept_aside(const struct db *db);
/* Whether a call found corruption. The next db_open with DB_RUN then starts a new database. */
bool db_is_corrupt(const struct db *db);

/* Make every change between db_begin and db_finish. Any commit survives a crash of the program, and
 * a `durable` one also survives a power cut. db_finish commits if `ok`; otherwise it rolls back,
 * leaves *e alone and returns false. */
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
    const char *branch; /* at its start, or once it has ended, at its end; or NULL */
    struct strv argv;
    int64_t started_ms, ended_ms; /* since the epoch; ended_ms is 0 while it runs */
    bool running;
    int status;            /* the exit status, or -1 while it runs and when it was killed */
    int64_t asked, denied; /* counts of decisions; filled in only by listings */
};

/* Add the session, and fill in its id, name and started_ms. Also records the end of any run that
 * was killed. The session counts as running until db_close or the death of the process. This begins
 * and finishes its own transaction. */
MUST_USE bool db_session_begin(struct db *db, struct db_session *session, struct err *e);
/* Record the session's end, withdraw its open questions, and delete the rules that were remembered
 * for it alone. */
MUST_USE bool db_session_end(struct db *db, int64_t session, int status, struct err *e);
/* NULL means that it is on no branch. */
MUST_USE bool db_session_set_branch(struct db *db, int64_t session, const char *branch,
                                    struct err *e);
/* `word` is a session's name, a unique prefix of one, or "last" for the newest session of
 * `project`. If nothing matches, e->code is ENOENT. */
MUST_USE bool db_session_find(struct db *db, const char *word, const char *project, int64_t *id,
                              struct err *e);
typedef void db_session_fn(void *arg, const struct db_session *session);
/* List the session with the id `only`, or with 0 every session, oldest first. */
MUST_USE bool db_sessions(struct db *db, int64_t only, db_session_fn *each, void *arg,
                          struct err *e);
/* List one page of the sessions with ids from `low` to `high`, oldest first: the newest `most` of
 * them, or the oldest if `most` is negative. `grep`, unless NULL, must occur in a session's name,
 * workspace or command, or in one of its decisions. */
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

/* Totals over the network connections that one decision covered. */
struct db_traffic {
    bool measured;
    int64_t sent, received, duration_ms;
};

struct db_decision {
    int64_t id, session;
    const char *session_name; /* only in listings */
    uint64_t ticket;          /* identifies the row within its session, for updates; or 0 */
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
/* These update the row that has row->session and row->ticket. db_decision_close sets the verdict,
 * and the rule if subject.rule is not NULL. db_decision_reword sets summary and at_risk, and
 * db_decision_count the count. */
MUST_USE bool db_decision_close(struct db *db, struct db_decision *row, struct err *e);
MUST_USE bool db_decision_reword(struct db *db, struct db_decision *row, struct err *e);
MUST_USE bool db_decision_count(struct db *db, struct db_decision *row, struct err *e);
/* Add row->traffic to the totals of the row that has row->session and row->ticket. */
MUST_USE bool db_decision_traffic(struct db *db, struct db_decision *row, struct err *e);
void db_decision_free(struct db_decision *row);

enum db_state {
    DB_DECIDED,
    DB_OPEN,
    DB_EITHER /* an open row is listed even if its answer may later fail `verdict` or `grep` */
};

/* A member that is zero sets no condition, so {0} matches every decided row. */
struct db_filter {
    int64_t id, after_id, before_id, session, since_ms;
    const char *project;
    enum db_state state;
    bool asked, flagged;
    const char *kind, *verdict; /* as kind_name and decision_result_names spell them */
    const char *grep;           /* in target, command, rule or message, whatever the ASCII case */
    int64_t last;               /* only this many, from the end */
    int64_t first;              /* or from the start */
};

typedef void db_decision_fn(void *arg, const struct db_decision *row);
/* List the matching rows in order of id. A row is valid only during the call to `each`. */
MUST_USE bool db_decisions(struct db *db, const struct db_filter *filter, db_decision_fn *each,
                           void *arg, struct err *e);
/* The id of the newest row, or 0. */
MUST_USE bool db_decisions_end(struct db *db, int64_t *id, struct err *e);

/* ---- Remembered rules ---- */

struct db_rule {
    int64_t id; /* never used twice */
    enum remember remember;
    int64_t session; /* the session in which the rule was made */
    const char *session_name, *project, *workspace;
    const char *text; /* policy lines, with "\n" between */
    int64_t time_ms;
};

/* The caller sets remember, session and text; this fills in id and time_ms. The new rule replaces
 * an equal one. */
MUST_USE bool db_rule_add(struct db *db, struct db_rule *rule, struct err *e);
/* A missing rule is not an error; it sets *found to false. */
MUST_USE bool db_rule_forget(struct db *db, int64_t id, bool *found, struct err *e);
typedef void db_rule_fn(void *arg, const struct db_rule *rule);
/* List the rules that apply to `session`, or with 0 every rule that is still in force, oldest
 * first. */
MUST_USE bool db_rules(struct db *db, int64_t session, db_rule_fn *each, void *arg, struct err *e);
/* Call this from `each` to make db_rules stop at once and fail. */
void db_rules_abandon(struct db *db);
/* Set *more if the store holds more than `count` rules in all. This reads no further than that
 * many. */
MUST_USE bool db_rules_exceed(struct db *db, int64_t count, bool *more, struct err *e);
/* Find the remembered rule that `row` made or was decided by. If there is none any more, *id is 0
 * and *text is NULL. The caller frees the text. */
MUST_USE bool db_rule_behind(struct db *db, const struct db_decision *row, int64_t *id, char **text,
                             struct err *e);

/* ---- Trusted project files ---- */

/* The text that was last accepted in this workspace, else in any worktree of its project, else
 * NULL. The caller frees it. */
MUST_USE bool db_trust_find(struct db *db, const char *project, const char *workspace, char **text,
                            struct err *e);
MUST_USE bool db_trust_set(struct db *db, const char *project, const char *workspace,
                           const char *text, struct err *e);
/* Forget the accepted text for every worktree of the project. */
MUST_USE bool db_trust_forget(struct db *db, const char *project, struct err *e);

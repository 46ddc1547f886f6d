/* supervisor/cli/cli.h - the subcommands, each in a cmd_*.c file that parses its flags, calls the
 * folders below and prints the result. argv[0] is the subcommand's name, and each function returns
 * the exit status. Nothing outside supervisor/cli includes this folder. */
#pragma once

#include "db/db.h"
#include "supervisor/cli/parse/args.h"
#include "supervisor/config/load_policy.h"

int cli_run(int argc, char **argv);

int cli_check(int argc, char **argv);
int cli_policy(int argc, char **argv);
int cli_trust(int argc, char **argv);
int cli_verify(int argc, char **argv);
int cli_doctor(int argc, char **argv);
int cli_suggest(int argc, char **argv);
int cli_prune(int argc, char **argv);

int cli_log(int argc, char **argv);
int cli_sessions(int argc, char **argv);
int cli_replay(int argc, char **argv);
int cli_export(int argc, char **argv);
int cli_history(int argc, char **argv);
int cli_rules(int argc, char **argv);
int cli_pending(int argc, char **argv);
int cli_approve(int argc, char **argv);
int cli_deny(int argc, char **argv);
int cli_grant(int argc, char **argv);
int cli_inbox(int argc, char **argv);
int cli_shell(int argc, char **argv);
int cli_stop(int argc, char **argv);
int cli_report(int argc, char **argv);
int cli_diff(int argc, char **argv);
int cli_steps(int argc, char **argv);
int cli_show(int argc, char **argv);
int cli_undo(int argc, char **argv);

/* What several subcommands share. */

/* In cmd_sessions.c. Find the project, open the store, call `work`, print any error, and return
 * the status. */
typedef bool cli_store_fn(struct db *db, const struct project *project, void *arg, struct err *e);
int cli_with_store(cli_store_fn *work, void *arg);
/* In cmd_sessions.c. The full name of a session, by its id or by a `word`; NULL is the last run. */
MUST_USE bool cli_name_by_id(struct db *db, int64_t id, char name[static DB_NAME_LENGTH + 1],
                             struct err *e);
MUST_USE bool cli_session_name(struct db *db, const struct project *project, const char *word,
                               char name[static DB_NAME_LENGTH + 1], struct err *e);

/* In cmd_rules.c. Forget the rule whose int64_t id is at `arg`, in running sessions too. */
MUST_USE bool cli_forget_rule(struct db *db, const struct project *project, void *arg,
                              struct err *e);

/* In cmd_diff.c, for `diff` and `undo`. */
struct selection;
struct selection_request;
/* As args_parse, for [SESSION], --since, --decision, [-- PATH...], up to 6 flags of `syntax`, and
 * the flag that chooses a step, for the use that the request already has. */
void cli_parse_selection(struct syntax syntax, struct flag step_flag, int argc, char **argv,
                         struct selection_request *request);
/* Print a line that names the session. */
void cli_print_selection(const struct selection *selection);
/* If the person named no session, say which other one they may mean. */
void cli_print_likelier(const struct selection *selection, const struct selection_request *request,
                        struct db *db, const struct project *project);
void cli_print_unreachable(const struct selection *selection);
/* Say how to move back each branch and tag that git moved. */
void cli_print_moved_refs(const struct selection *selection);

struct policy_command {
    const char *usage, *about;
    enum option_set options;
    /* Returns the status, and fills in *e if the status is STATUS_USAGE. */
    int (*run)(const struct policy_in_force *loaded, struct err *e);
};

/* In cmd_policy.c. Parse the options, load the policy that they give, and run the command. */
int cli_with_policy(const struct policy_command *command, int argc, char **argv);

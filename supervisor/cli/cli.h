/* supervisor/cli/cli.h - the subcommands, one file each. argv[0] is the subcommand's name. */
#pragma once

#include <stdbool.h>

enum status {
    STATUS_OK = 0,
    STATUS_NEGATIVE = 1,
    STATUS_USAGE = 2,
    STATUS_FAILURE = 125, /* of agentsup itself, when running a command */
};

int cli_run(int argc, char **argv);

int cli_check(int argc, char **argv);
int cli_policy(int argc, char **argv);
int cli_trust(int argc, char **argv);
int cli_verify(int argc, char **argv);
int cli_doctor(int argc, char **argv);
/* `replay --policy`. `session` may be NULL. */
int cli_whatif(const char *session, const char *policy_file, bool json);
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
int cli_diff(int argc, char **argv);
int cli_undo(int argc, char **argv);

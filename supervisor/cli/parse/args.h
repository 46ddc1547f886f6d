/* supervisor/cli/parse/args.h - parse the command line with getopt_long, from tables that also
 * print the help. Every flag is long, and must be spelt in full. argv[0] is skipped, and argv[argc]
 * is NULL.
 *
 * A subcommand that reads the store has a table of its own, and takes flags and operands in any
 * order. A run, `check`, `policy` and `verify` share one table of options, which end at the first
 * operand, since what follows may be another program's command line. */
#pragma once

#include "supervisor/config/options.h"
#include "util/err.h"
#include "util/status.h"

/* Report a mistake on the command line, and exit. Use it only before anything is opened. */
#define cli_usage_error(...) (say(__VA_ARGS__), exit(STATUS_USAGE))

struct flag {
    const char *name;    /* with its dashes */
    const char *operand; /* the value's name in the help: "[=NAME]" if optional, NULL if none */
    const char *help;
    const char **value; /* receives the value, or "" for a flag that takes none */
};

struct syntax {
    const char *usage, *about;
    const struct flag *flags;
    size_t flag_count, operands_max;
};

/* Set the flags' values and fill `operands`, which has room for operands_max. For --help or a
 * mistake, this prints and exits, so call it before anything is opened. */
void args_parse(const struct syntax *syntax, int argc, char **argv, const char **operands);
/* End the arguments at "--". Returns the words after it, which end in NULL. */
char **args_split(int *argc, char **argv);
/* Whether the word, which may be NULL, is --help or -h. */
bool args_is_help(const char *word);

enum option_set {
    OPTIONS_POLICY, /* the options that change what is allowed */
    OPTIONS_RUN,    /* OPTIONS_POLICY, and where a run works and how it asks */
    OPTIONS_CHECK,  /* OPTIONS_POLICY, and the circumstances of the request to check */
};

/* Parse options up to "--" or the first operand. The remaining words become the operands. */
MUST_USE bool args_parse_options(struct options *options, enum option_set set, int argc,
                                 char **argv, struct err *e);
/* `except` names an option to leave out, or is NULL. */
void args_print_options(enum option_set set, const char *except);
/* Print one line of help, aligned with those of args_print_options. `operands` may be NULL. */
void args_print_row(const char *name, const char *operands, const char *help);

/* Parse a positive decimal number. If `word` is NULL or anything else, exit with a message that the
 * subcommand `listed_by` lists the ids. */
int64_t args_parse_id(const char *word, const char *listed_by);
/* Parse an age such as "1h30m", or a local day, time or both, where a day is a date, "today" or
 * "yesterday". */
MUST_USE bool args_parse_time(const char *text, int64_t now_ms, int64_t *time_ms);

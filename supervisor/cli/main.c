/* supervisor/cli/main.c - the start of agentsup: choose a subcommand, or start a run. */
#include "config.h"

#include <fcntl.h>
#include <stdio.h>

#include "policy/pattern/words.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "util/fd.h"

static const struct subcommand {
    const char *name, *operands, *help;
    int (*run)(int argc, char **argv);
} subcommands[] = {
    {"log", "[SESSION]", "what was decided, and by whom", cli_log},
    {"sessions", "", "past and present runs", cli_sessions},
    {"replay", "[SESSION]", "play a run's screen with its decisions", cli_replay},
    {"export", "[SESSION]", "write that recording as asciicast", cli_export},
    {"history", "[SESSION]", "browse runs and decisions full-screen", cli_history},
    {"diff", "[SESSION]", "what a session changed", cli_diff},
    {"steps", "[SESSION]", "the commands and edits by which it did", cli_steps},
    {"show", "[SESSION] -- PATH", "a file as it was before", cli_show},
    {"undo", "[SESSION]", "put back what it changed", cli_undo},
    {"report", "[SESSION]", "what it did, as Markdown for a pull request", cli_report},
    {"inbox", "", "every running session and open question, full-screen", cli_inbox},
    {"pending", "", "questions that are waiting for an answer", cli_pending},
    {"approve", "ID...", "allow some of them", cli_approve},
    {"deny", "ID...", "deny some of them", cli_deny},
    {"grant", "--ro|--rw PATH", "share a path with a running sandbox", cli_grant},
    {"shell", "[SESSION]", "your shell, inside a running sandbox", cli_shell},
    {"stop", "[SESSION]", "end a run", cli_stop},
    {"rules", "[forget ID]", "remembered decisions", cli_rules},
    {"suggest", "[SESSION]", "rules that would have saved the approved questions", cli_suggest},
    {"check", "KIND TARGET...", "what the policy says to a request", cli_check},
    {"policy", "", "print the policy in force", cli_policy},
    {"trust", "", "review and accept this project's .agentsup", cli_trust},
    {"verify", "[OPTION...]", "try forbidden things in a real sandbox", cli_verify},
    {"doctor", "", "can this host run agentsup, and the fix if not", cli_doctor},
    {"prune", "", "drop old recordings and undo copies", cli_prune},
};

static int show_help(void)
{
    puts("Usage: agentsup [OPTION...] -- COMMAND [ARG...]\n"
         "       agentsup SUBCOMMAND [ARG...]\n\n"
         "Run a coding agent in a sandbox, and be asked before it does lasting damage.\n\n"
         "Options:");
    args_print_options(OPTIONS_RUN, NULL);
    args_print_row("--help", "", "show this text");
    args_print_row("--version", "", "show the version");
    puts("\nSubcommands (each takes --help):");
    for (size_t i = 0; i < COUNT(subcommands); i++)
        args_print_row(subcommands[i].name, subcommands[i].operands, subcommands[i].help);
    puts("\nOn the screen, Ctrl-\\ and then ? lists the keys.\n"
         "Exit status: the command's; 128+N after signal N; 125 if agentsup failed;\n"
         "126 if the command cannot be run; 127 if it was not found.");
    return STATUS_OK;
}

/* Only the words before "--" are searched. Those after it belong to the command. */
static bool has_flag(char **argv, const char *flag)
{
    for (; *argv && !streq(*argv, "--"); argv++)
        if (streq(*argv, flag))
            return true;
    return false;
}

static const struct subcommand *find_subcommand(const char *word)
{
    const struct subcommand *nearest = subcommands;
    for (const struct subcommand *each = subcommands; each < subcommands + COUNT(subcommands);
         each++) {
        if (streq(word, each->name))
            return each;
        if (word_distance(word, each->name) < word_distance(word, nearest->name))
            nearest = each;
    }
    char guess[64] = "";
    if (word_distance(word, nearest->name) <= (strlen(word) > 3 ? 2 : 1))
        (void)snprintf(guess, sizeof guess, " (did you mean `agentsup %s`?)", nearest->name);
    cli_usage_error(
        "%s is not a subcommand%s; to supervise it, run `agentsup -- %s`, or see --help", word,
        guess, word);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2)
        cli_usage_error(
            "name a command to supervise, as in `agentsup -- claude`; --help lists the options");
    if (streq(argv[1], "help") && (argc == 2 || argv[2][0] == '-' || streq(argv[2], "help")))
        return show_help();
    if (streq(argv[1], "help"))
        return find_subcommand(argv[2])->run(2, (char *[]){argv[2], "--help", NULL});
    if (argv[1][0] != '-')
        return find_subcommand(argv[1])->run(argc - 1, argv + 1);
    if (has_flag(argv + 1, "--help") || has_flag(argv + 1, "-h"))
        return show_help();
    if (has_flag(argv + 1, "--version")) {
        puts(PACKAGE_STRING);
        return STATUS_OK;
    }
    return cli_run(argc, argv);
}

int main(int argc, char **argv)
{
    /* Put /dev/null on any of descriptors 0 to 2 that is closed. Otherwise the next file to be
     * opened, perhaps the store, would take that number and have messages written into it. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) != fd)
            return STATUS_FAILURE;
    int status = dispatch(argc, argv);
    return status == STATUS_OK && !output_flush() ? STATUS_NEGATIVE : status;
}

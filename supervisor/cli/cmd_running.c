/* supervisor/cli/cmd_running.c - `agentsup grant`, `shell`, `stop` and `inbox`, which reach into
 * running sessions. */
#include <stdio.h>
#include <unistd.h>

#include "supervisor/approvals/control.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "supervisor/remote/remote.h"
#include "util/path.h"

struct command {
    const char *session, *prefix;
    const char *read_only, *gated, *always; /* for `grant` */
    char **words;                           /* for `shell` */
    int status;
};

/* ---- Which session ---- */

/* Running sessions, each as its name and then perhaps its branch. */
struct candidates {
    const struct project *project;
    const char *word; /* or NULL */
    struct strv in_project, here;
    struct strv named; /* by the word, as a branch or as the start of a name */
    bool names_branch;
};

/* The branch that it is on now, as in the inbox. */
static char *branch_of(const struct db_session *session)
{
    OWNED_PROJECT there = {0};
    return project_find(&there, session->workspace, &(struct err){0}) ? project_read_branch(&there)
                                                                      : xstrdup(session->branch);
}

static void note_running(void *arg, const struct db_session *session)
{
    struct candidates *found = arg;
    if (!session->running || !streq(session->project, found->project->key))
        return;
    OWNED char *branch = branch_of(session);
    OWNED char *label =
        branch ? xasprintf("%s (%s)", session->name, branch) : xstrdup(session->name);
    bool is_on_it = found->word && branch && streq(branch, found->word);
    strv_add(&found->in_project, label);
    if (streq(session->workspace, found->project->workspace))
        strv_add(&found->here, label);
    if (is_on_it || (found->word && starts_with(session->name, found->word)))
        strv_add(&found->named, label);
    found->names_branch |= is_on_it;
}

static bool take_only(const struct strv *labels, char name[static DB_NAME_LENGTH + 1],
                      struct err *e)
{
    OWNED char *list = strv_join(labels, ", ");
    if (!labels->count)
        return err_set(e, 0,
                       "no session is running in this project; name one from `agentsup sessions`");
    if (labels->count > 1)
        return err_set(e, 0, "several sessions are running in this project; name one of %.600s",
                       list);
    snprintf(name, DB_NAME_LENGTH + 1, "%.*s", DB_NAME_LENGTH, list);
    return true;
}

/* The word may also be the branch of one of the project's running sessions. With no word, it is the
 * only one in this work tree, or else the only one in the project. */
static bool find_session(struct db *db, const struct project *project, const char *word,
                         char name[static DB_NAME_LENGTH + 1], struct err *e)
{
    struct candidates found = {project, .word = word};
    int64_t id = 0;
    bool ok = db_sessions(db, 0, note_running, &found, e);
    if (ok && !word)
        ok = take_only(found.here.count ? &found.here : &found.in_project, name, e);
    else if (ok && found.names_branch && !streq(word, "last"))
        ok = take_only(&found.named, name, e);
    else if (ok)
        ok = db_session_find(db, word, project->key, &id, e) && cli_name_by_id(db, id, name, e);
    strv_free(&found.named);
    strv_free(&found.here);
    strv_free(&found.in_project);
    return ok;
}

/* ---- grant ---- */

static bool grant(struct db *db, const struct project *project, void *arg, struct err *e)
{
    const struct command *command = arg;
    const char *typed = command->gated ? command->gated : command->read_only;
    char name[DB_NAME_LENGTH + 1];
    OWNED char *cwd = getcwd(NULL, 0);
    OWNED char *path = *typed == '~' ? xstrdup(typed) : path_clean(cwd ? cwd : project->cwd, typed);
    struct share_request request = {path, command->gated ? SHARE_GATED : SHARE_READ_ONLY,
                                    command->always};
    if (strlen(path) > CONTROL_MESSAGE_MAX)
        return err_set(e, 0, "the path has more than %d bytes; name a folder above it",
                       CONTROL_MESSAGE_MAX);
    if (!find_session(db, project, command->session, name, e) ||
        !control_share(project->state_dir, name, &request, e))
        return false;
    output_escaped("", e->text, "\n");
    return true;
}

int cli_grant(int argc, char **argv)
{
    struct command command = {0};
    const struct flag flags[] = {
        {"--ro", "PATH", "read-only", &command.read_only},
        {"--rw", "PATH", "writable, and gated as the workspace is", &command.gated},
        {"--always", NULL, "in this project's later runs too", &command.always},
    };
    const struct syntax syntax = {"grant [SESSION] --ro PATH|--rw PATH [--always]",
                                  "Show a file or a folder in a running sandbox.", flags,
                                  COUNT(flags), 1};
    args_parse(&syntax, argc, argv, &command.session);
    const char *path = command.gated ? command.gated : command.read_only;
    if (!path || !*path || (command.gated && command.read_only))
        cli_usage_error("grant takes one path: agentsup grant --ro PATH, or --rw PATH");
    return cli_with_store(grant, &command);
}

/* ---- stop ---- */

static bool stop(struct db *db, const struct project *project, void *word, struct err *e)
{
    char name[DB_NAME_LENGTH + 1];
    if (!find_session(db, project, word, name, e) || !remote_stop(project, name, e))
        return false;
    printf("Session %s has ended.\n", name);
    return true;
}

int cli_stop(int argc, char **argv)
{
    const char *session = NULL;
    args_parse(&(struct syntax){"stop [SESSION]", "End a run, as a hang-up would.", NULL, 0, 1},
               argc, argv, &session);
    return cli_with_store(stop, (void *)session);
}

/* ---- shell and inbox ---- */

#define PREFIX_FLAG(value)                                                                         \
    {                                                                                              \
        "--prefix", "KEY", "start commands with KEY, such as C-q, not Ctrl-\\", value              \
    }

/* Of the policy, a screen needs only the prefix and the clipboard's setting. */
static struct policy *load_settings(const struct project *project, const char *prefix,
                                    struct err *e)
{
    struct options options = {0};
    if (prefix) {
        strv_add(&options.policy_flags, "--prefix");
        strv_add_owned(&options.policy_values, xasprintf("prefix %s", prefix));
    }
    struct policy *policy = load_policy(&options, project, e);
    options_free(&options);
    return policy;
}

static bool open_screen(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct command *command = arg;
    char name[DB_NAME_LENGTH + 1];
    struct policy *policy = load_settings(project, command->prefix, e);
    if (!policy)
        return false;
    const struct settings *settings = policy_settings(policy);
    bool ok = command->words ? find_session(db, project, command->session, name, e) &&
                                   remote_shell(db, project, settings, name, command->words,
                                                &command->status, e)
                             : remote_inbox(db, project, settings, e);
    policy_free(policy);
    return ok;
}

int cli_shell(int argc, char **argv)
{
    struct command command = {0};
    const struct flag flags[] = {PREFIX_FLAG(&command.prefix)};
    const struct syntax syntax = {
        "shell [SESSION] [OPTION...] [-- COMMAND [ARG...]]",
        "Run your shell, or a command, in a running sandbox and under its gate.", flags,
        COUNT(flags), 1};
    command.words = args_split(&argc, argv);
    args_parse(&syntax, argc, argv, &command.session);
    if (*command.words && !**command.words)
        cli_usage_error("the command is empty, as from a variable that is not set; for a shell, "
                        "leave the -- out");
    return cli_with_store(open_screen, &command) == STATUS_OK ? command.status : STATUS_FAILURE;
}

int cli_inbox(int argc, char **argv)
{
    struct command command = {0};
    const struct flag flags[] = {PREFIX_FLAG(&command.prefix)};
    const struct syntax syntax = {
        "inbox [OPTION...]",
        "Watch all your running sessions on one screen, and answer their questions.", flags,
        COUNT(flags), 0};
    args_parse(&syntax, argc, argv, NULL);
    return cli_with_store(open_screen, &command);
}

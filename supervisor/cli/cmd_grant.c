/* supervisor/cli/cmd_grant.c - `agentsup grant`: share a path with a running sandbox. */
#include <stdio.h>
#include <unistd.h>

#include "supervisor/approvals/control.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"
#include "util/path.h"

struct granting {
    const char *session, *read_only, *gated, *always;
    const struct project *project;
    char name[DB_NAME_LENGTH + 1];
    size_t running; /* sessions of the project */
};

static void note_running(void *arg, const struct db_session *session)
{
    struct granting *granting = arg;
    if (!session->running || !streq(session->project, granting->project->key))
        return;
    granting->running++;
    memcpy(granting->name, session->name, sizeof granting->name);
}

static bool find_session(struct granting *granting, struct db *db, struct err *e)
{
    if (granting->session)
        return cli_session_name(db, granting->project, granting->session, granting->name, e);
    return db_sessions(db, 0, note_running, granting, e) &&
           (granting->running == 1 ||
            err_set(e, 0, "%s running in this project; name one from `agentsup sessions`",
                    granting->running ? "several sessions are" : "no session is"));
}

static bool grant(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct granting *granting = arg;
    const char *typed = granting->gated ? granting->gated : granting->read_only;
    OWNED char *cwd = getcwd(NULL, 0);
    OWNED char *path = *typed == '~' ? xstrdup(typed) : path_clean(cwd ? cwd : project->cwd, typed);
    struct share_request request = {path, granting->gated ? SHARE_GATED : SHARE_READ_ONLY,
                                    granting->always};
    granting->project = project;
    if (strlen(path) > CONTROL_MESSAGE_MAX)
        return err_set(e, 0, "the path has more than %d bytes; name a folder above it",
                       CONTROL_MESSAGE_MAX);
    if (!find_session(granting, db, e) ||
        !control_share(project->state_dir, granting->name, &request, e))
        return false;
    output_escaped("", e->text, "\n");
    return true;
}

int cli_grant(int argc, char **argv)
{
    struct granting granting = {0};
    const struct flag flags[] = {
        {"--ro", "PATH", "read-only", &granting.read_only},
        {"--rw", "PATH", "writable, and gated as the workspace is", &granting.gated},
        {"--always", NULL, "in this project's later runs too", &granting.always},
    };
    const struct syntax syntax = {"grant [SESSION] --ro PATH|--rw PATH [--always]",
                                  "Show a file or a folder in a running sandbox.", flags,
                                  COUNT(flags), 1};
    args_parse(&syntax, argc, argv, &granting.session);
    const char *path = granting.gated ? granting.gated : granting.read_only;
    if (!path || !*path || (granting.gated && granting.read_only))
        cli_usage_error("grant takes one path: agentsup grant --ro PATH, or --rw PATH");
    return cli_with_store(grant, &granting);
}

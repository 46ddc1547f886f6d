/* supervisor/cli/cmd_replay.c - `agentsup replay`. */
#include "supervisor/cli/cli.h"
#include "tui/history/player.h"

static bool play_session(struct db *db, const struct project *project, void *word, struct err *e)
{
    char name[DB_NAME_LENGTH + 1];
    return cli_session_name(db, project, word, name, e) && player_play(project->state_dir, name, e);
}

int cli_replay(int argc, char **argv)
{
    const char *session = NULL, *policy = NULL, *json = NULL;
    const struct flag flags[] = {
        {"--policy", "FILE", "instead, list what FILE would have decided differently", &policy},
        {"--json", NULL, "with --policy: one object a line", &json},
    };
    const struct syntax syntax = {"replay [SESSION] [--policy FILE [--json]]",
                                  "Play a run's screen with its questions and answers; by default "
                                  "this project's last run.\nWhile it plays, ? lists the keys.",
                                  flags, COUNT(flags), 1};
    int status = STATUS_OK;
    if (!args_parse(&syntax, argc, argv, &session, &status))
        return status;
    if (policy)
        return cli_whatif(session, policy, json != NULL);
    if (json) {
        say("--json goes with --policy; `agentsup export` writes the recording as JSON");
        return STATUS_USAGE;
    }
    return cli_with_store(play_session, (void *)session);
}

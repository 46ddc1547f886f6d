/* supervisor/cli/cmd_answer.c - `agentsup approve` and `agentsup deny`: answer questions from
 * another terminal. The store says which session asked, and the answer goes to that session's
 * control socket. */
#include <stdio.h>

#include "supervisor/approvals/approvals.h"
#include "supervisor/approvals/control.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/print/output.h"

struct answering {
    const int64_t *ids; /* ends in 0 */
    struct answer answer;
    bool failed;
    /* The rest is copied from one question's row of the log. */
    char session[DB_NAME_LENGTH + 1];
    uint64_t ticket;
    bool open;
    enum decision_result result;
};

static void note_question(void *arg, const struct db_decision *row)
{
    struct answering *answering = arg;
    snprintf(answering->session, sizeof answering->session, "%s",
             row->session_name ? row->session_name : "");
    answering->ticket = row->ticket;
    answering->open = row->open;
    answering->result = row->verdict.result;
}

static bool send_answer(struct db *db, const struct project *project, struct answering *answering,
                        long long id, struct err *e)
{
    const struct answer *answer = &answering->answer;
    answering->ticket = 0;
    struct db_filter filter = {.id = id, .state = DB_EITHER, .asked = true};
    if (!db_decisions(db, &filter, note_question, answering, e))
        return false;
    if (!answering->ticket)
        return err_set(e, 0, "no question %lld; `agentsup pending` lists the open ones", id);
    if (!answering->open)
        return err_set(e, 0, "question %lld is no longer open: its verdict was %s", id,
                       decision_result_names[answering->result]);

    OWNED char *rule = NULL;
    if (!control_answer(project->state_dir, answering->session, answering->ticket, answer, &rule,
                        e))
        return err_wrap(e, "question %lld", id);
    if (answer->remember != REMEMBER_NOT && !*rule)
        return err_set(e, 0, "question %lld is answered, but no rule could be made of it", id);
    for (char *rest = *rule ? rule : NULL; rest;) {
        printf("Remembered (%s)", remember_names[answer->remember]);
        output_escaped(": ", strsep(&rest, "\n"), "\n");
    }
    if (answer->remember > REMEMBER_SESSION && !control_reload(project->state_dir, NULL, e))
        say("another run may not know the rule yet: %s", e->text);
    return true;
}

static bool is_settled_alike(struct db *db, struct answering *answering, int64_t id)
{
    struct db_filter filter = {.id = id, .state = DB_EITHER, .asked = true};
    answering->ticket = 0;
    return db_decisions(db, &filter, note_question, answering, &(struct err){0}) &&
           answering->ticket && !answering->open && answering->result == answering->answer.result;
}

/* A failure leaves the other questions to be answered. It is none if the answer to an earlier one
 * has settled this one too. */
static bool send_answers(struct db *db, const struct project *project, void *arg, struct err *e)
{
    struct answering *answering = arg;
    for (const int64_t *id = answering->ids; *id; id++) {
        if (send_answer(db, project, answering, *id, e) ||
            (id > answering->ids && is_settled_alike(db, answering, *id)))
            continue;
        say("%s", e->text);
        answering->failed = true;
    }
    return true;
}

static enum remember parse_remember(const char *word)
{
    for (enum remember remember = REMEMBER_SESSION; remember <= REMEMBER_GLOBAL; remember++)
        if (streq(word, remember_names[remember]))
            return remember;
    cli_usage_error("--remember is session, project or global, not '%s'", word);
}

/* The two subcommands share their flags, except that only `deny` takes --message. */
static int answer_with(enum decision_result result, int argc, char **argv)
{
    const char *words[APPROVALS_OPEN_MAX] = {0}, *remember = NULL, *message = NULL;
    const struct flag flags[] = {
        {"--remember", "WHERE", "answer the same again: session, project or global", &remember},
        {"--message", "TEXT", "tell the agent why, or what to do instead", &message},
    };
    const struct syntax approve = {"approve ID... [OPTION...]",
                                   "Allow questions that `agentsup pending` lists.", flags, 1,
                                   COUNT(words)};
    const struct syntax deny = {"deny ID... [OPTION...]",
                                "Deny questions that `agentsup pending` lists.", flags, 2,
                                COUNT(words)};
    int64_t ids[COUNT(words) + 1] = {0};
    struct answering answering = {ids, .answer = {.result = result, .by = BY_PERSON}};
    args_parse(result == DECISION_ALLOW ? &approve : &deny, argc, argv, words);
    for (size_t i = 0; i < COUNT(words) && (words[i] || !i); i++)
        ids[i] = args_parse_id(words[i], "pending");
    answering.answer.remember = remember ? parse_remember(remember) : REMEMBER_NOT;
    if (message && strlen(message) > CONTROL_MESSAGE_MAX)
        cli_usage_error("--message takes at most %d bytes", CONTROL_MESSAGE_MAX);
    OWNED char *copy = xstrdup(message);
    answering.answer.message = copy;
    int status = cli_with_store(send_answers, &answering);
    return answering.failed ? STATUS_NEGATIVE : status;
}

int cli_approve(int argc, char **argv)
{
    return answer_with(DECISION_ALLOW, argc, argv);
}

int cli_deny(int argc, char **argv)
{
    return answer_with(DECISION_DENY, argc, argv);
}

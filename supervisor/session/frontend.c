#include "supervisor/session/frontend.h"

#include <inttypes.h>

#include "supervisor/net/publish/publish.h"
#include "util/text.h"

/* ---- Lines for a run with no screen ---- */

/* Say what a question is about. An exec's summary gets the command added, unless it names it. */
static void add_summary(struct buf *line, const struct question *question)
{
    const struct subject *subject = &question->subject;
    if (question->wording.summary)
        buf_puts(line, question->wording.summary);
    else
        buf_printf(line, "%s %s", kind_name(subject->kind), subject->target);
    if (subject->kind == KIND_EXEC && question->wording.summary &&
        !starts_with(question->wording.summary, "Run "))
        buf_printf(line, ": %.200s", subject->target);
    const char *at_risk = question->wording.at_risk;
    if (at_risk && *at_risk && !streq(at_risk, WORDING_COUNTING))
        buf_printf(line, " (%s)", at_risk);
}

void frontend_print_question(struct streams *streams, const struct question *question)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "question %" PRId64 ": ", question->id);
    add_summary(&line, question);
    buf_printf(&line, "; answer with `agentsup approve %" PRId64 "` or `agentsup deny %" PRId64 "`",
               question->id, question->id);
    streams_say(streams, line.data);
}

/* Say how a call that was denied for want of a terminal could be allowed next time. */
static void add_how_to_allow(struct buf *line, const struct question *question)
{
    const char *suggestion = question->suggestions.items[question->default_suggestion];
    buf_puts(line, "; the person who starts the run can pass --on-ask wait");
    if (strchr(suggestion, '\n'))
        return;
    OWNED char *rule = xasprintf("allow %s", suggestion);
    buf_puts(line, " or --rule ");
    text_add_quoted(line, rule);
}

static void print_closed(struct frontend *frontend, const struct question *question,
                         const struct answer *answer)
{
    static const char *const endings[] = {
        [DECISION_ALLOW] = "allowed",
        [DECISION_DENY] = "denied",
        [DECISION_WITHDRAWN] = "withdrawn",
    };
    static const char *const causes[] = {
        [BY_PERSON] = "",
        [BY_REMEMBERED] = " as remembered",
        [BY_RULE] = " by a rule",
        [BY_NO_TERMINAL] = " with no terminal to ask on",
        [BY_TIMEOUT] = " after waiting too long",
        [BY_ERROR] = " because of an error",
    };
    OWNED_BUF line = {0};
    if (!frontend->nobody_to_ask)
        buf_printf(&line, "question %" PRId64 " ", question->id);
    buf_printf(&line, "%s%s: ", endings[answer->result],
               answer->result == DECISION_WITHDRAWN ? "" : causes[answer->by]);
    add_summary(&line, question);
    if (answer->by == BY_NO_TERMINAL)
        add_how_to_allow(&line, question);
    streams_say(frontend->streams, line.data);
}

/* ---- From the approvals queue ---- */

static void on_opened(void *arg, const struct question *question)
{
    struct frontend *frontend = arg;
    watchers_note_opened(&frontend->watchers, question);
    if (frontend->notifier)
        notifier_opened(frontend->notifier, question);
    recorder_mark(frontend->recorder, RECORD_ASKED, question, NULL);
    if (frontend->tui)
        tui_question_opened(frontend->tui, question);
    else if (!frontend->nobody_to_ask)
        frontend_print_question(frontend->streams, question);
}

static void on_reworded(void *arg, const struct question *question)
{
    struct frontend *frontend = arg;
    watchers_note_reworded(&frontend->watchers);
    recorder_mark(frontend->recorder, RECORD_REWORDED, question, NULL);
    if (frontend->tui)
        tui_question_reworded(frontend->tui, question);
}

static void on_closed(void *arg, const struct question *question, const struct answer *answer)
{
    struct frontend *frontend = arg;
    watchers_note_closed(&frontend->watchers, question);
    if (frontend->notifier)
        notifier_closed(frontend->notifier, question);
    recorder_mark(frontend->recorder, RECORD_ANSWERED, question, answer);
    if (frontend->tui)
        tui_question_closed(frontend->tui, question, answer);
    else
        print_closed(frontend, question, answer);
}

struct approvals_view frontend_view(struct frontend *frontend)
{
    return (struct approvals_view){.arg = frontend,
                                   .opened = on_opened,
                                   .reworded = on_reworded,
                                   .closed = on_closed,
                                   .notice = frontend_notice};
}

void frontend_notice(void *arg, const char *text)
{
    struct frontend *frontend = arg;
    if (!frontend->showing)
        strv_add(&frontend->held, text);
    else if (frontend->tui)
        tui_notice(frontend->tui, text);
    else
        streams_say(frontend->streams, text);
}

void frontend_show_changes(void *arg, struct changes *changes)
{
    struct frontend *frontend = arg;
    watchers_note_changes(&frontend->watchers, changes);
    if (frontend->tui)
        tui_show_changes(frontend->tui, changes);
}

/* ---- From the screen ---- */

static void on_answer(void *arg, int64_t id, const struct answer *answer)
{
    struct frontend *frontend = arg;
    approvals_answer(frontend->approvals, id, answer);
}

static void on_listed(void *arg, const struct recent_decision *list, size_t count)
{
    struct frontend *frontend = arg;
    if (frontend->tui)
        tui_show_decisions(frontend->tui, list, count);
}

static void on_list_decisions(void *arg)
{
    struct frontend *frontend = arg;
    approvals_list(frontend->approvals, on_listed, frontend);
}

static void on_forget(void *arg, int64_t rule_id)
{
    struct frontend *frontend = arg;
    approvals_forget(frontend->approvals, rule_id);
}

static size_t on_list_ports(void *arg, struct port_state **ports)
{
    struct frontend *frontend = arg;
    return publish_list(frontend->publisher, ports);
}

static bool on_publish(void *arg, uint16_t port, bool wanted, struct err *e)
{
    struct frontend *frontend = arg;
    if (wanted)
        return publish_add(frontend->publisher, port, e);
    publish_withdraw(frontend->publisher, port);
    return true;
}

/* ---- Opening and closing ---- */

bool frontend_open(struct frontend *frontend, struct tui_config config, struct err *e)
{
    if (frontend->pty) {
        config.pty = pty_master_handle(frontend->pty);
        frontend->watchers.term = config.pty.term;
        pty_master_on_output(frontend->pty, watchers_note_output, &frontend->watchers);
        config.hooks = (struct view_hooks){frontend,  on_answer,     on_list_decisions,
                                           on_forget, on_list_ports, .publish = on_publish};
        frontend->tui = tui_open(&config, e);
        if (!frontend->tui)
            return false;
    }
    frontend->showing = true;
    for (size_t i = 0; i < frontend->held.count; i++)
        frontend_notice(frontend, frontend->held.items[i]);
    strv_free(&frontend->held);
    return true;
}

void frontend_suspend(struct frontend *frontend)
{
    watchers_note_suspended(&frontend->watchers, true);
    if (!frontend->tui)
        return;
    tui_suspend(frontend->tui);
    pty_master_drain(frontend->pty);
}

void frontend_resume(struct frontend *frontend)
{
    watchers_note_suspended(&frontend->watchers, false);
    if (frontend->tui)
        tui_resume(frontend->tui);
}

void frontend_close(struct frontend *frontend)
{
    frontend->showing = false;
    watchers_stop(&frontend->watchers);
    if (!frontend->tui)
        return;
    pty_master_drain(frontend->pty);
    tui_close(TAKE(frontend->tui));
}

void frontend_free(struct frontend *frontend)
{
    watchers_stop(&frontend->watchers); /* a last count of changes may have come since the close */
    for (size_t i = 0; i < frontend->held.count; i++)
        say("%s", frontend->held.items[i]);
    strv_free(&frontend->held);
}

#include "supervisor/session/frontend.h"

#include <inttypes.h>

#include "supervisor/net/publish/publish.h"
#include "supervisor/session/jobs.h"
#include "tui/live/tui.h"
#include "tui/record/recorder.h"
#include "util/text.h"

/* ---- With no screen ---- */

static void add_what(struct buf *line, const struct question *question)
{
    const struct subject *subject = &question->subject;
    if (question->wording.summary)
        buf_puts(line, question->wording.summary);
    else
        buf_printf(line, "%s %s", kind_name(subject->kind), subject->target);
    if (subject->kind == KIND_EXEC && question->wording.summary &&
        !starts_with(question->wording.summary, "Run "))
        buf_printf(line, ": %.200s", subject->target);
    if (question->wording.stake && *question->wording.stake)
        buf_printf(line, " (%s)", question->wording.stake);
}

static void tell_waiting(struct front *front, const struct question *question)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "question %" PRId64 ": ", question->id);
    add_what(&line, question);
    buf_printf(&line, "; answer with `agentsup approve %" PRId64 "` or `agentsup deny %" PRId64 "`",
               question->id, question->id);
    streams_say(front->streams, line.data);
}

static void add_way_out(struct buf *line, const struct question *question)
{
    const char *offer = question->offers.items[question->first_offer];
    buf_puts(line, "; the person who starts the run can pass --on-ask wait");
    if (strchr(offer, '\n'))
        return;
    OWNED char *rule = xasprintf("allow %s", offer);
    buf_puts(line, " or --rule ");
    text_add_quoted(line, rule);
}

static void tell_closed(struct front *front, const struct question *question,
                        const struct answer *answer)
{
    static const char *const endings[] = {
        [OUTCOME_ALLOW] = "allowed",
        [OUTCOME_DENY] = "denied",
        [OUTCOME_WITHDRAWN] = "withdrawn",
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
    if (!front->nobody_to_ask)
        buf_printf(&line, "question %" PRId64 " ", question->id);
    buf_printf(&line, "%s%s: ", endings[answer->outcome],
               answer->outcome == OUTCOME_WITHDRAWN ? "" : causes[answer->by]);
    add_what(&line, question);
    if (answer->by == BY_NO_TERMINAL)
        add_way_out(&line, question);
    streams_say(front->streams, line.data);
}

/* ---- From the queue ---- */

static void on_opened(void *arg, const struct question *question)
{
    struct front *front = arg;
    front->open_questions++;
    if (front->notifier)
        notifier_opened(front->notifier, question);
    if (front->tui)
        tui_question_opened(front->tui, question);
    else if (!front->nobody_to_ask)
        tell_waiting(front, question);
}

static void on_reworded(void *arg, const struct question *question)
{
    struct front *front = arg;
    if (front->tui)
        tui_question_reworded(front->tui, question);
}

static void on_closed(void *arg, const struct question *question, const struct answer *answer)
{
    struct front *front = arg;
    front->open_questions--;
    if (front->notifier)
        notifier_closed(front->notifier, question);
    if (front->tui)
        tui_question_closed(front->tui, question, answer);
    else
        tell_closed(front, question, answer);
}

static void on_notice(void *arg, const char *text)
{
    front_notice(arg, text);
}

struct approvals_view front_view(struct front *front)
{
    return (struct approvals_view){.arg = front,
                                   .opened = on_opened,
                                   .reworded = on_reworded,
                                   .closed = on_closed,
                                   .notice = on_notice};
}

void front_notice(struct front *front, const char *text)
{
    if (!front->showing)
        strv_add(&front->held, text);
    else if (front->tui)
        tui_notice(front->tui, text);
    else
        streams_say(front->streams, text);
}

/* ---- From the screen ---- */

static void on_answer(void *arg, int64_t id, const struct answer *answer)
{
    struct front *front = arg;
    approvals_answer(front->approvals, id, answer);
}

static void on_listed(void *arg, const struct approvals_decision *list, size_t count)
{
    struct front *front = arg;
    OWNED struct tui_decision *newest_first = xcalloc(count + 1, sizeof *newest_first);
    for (size_t i = 0; i < count; i++)
        newest_first[count - 1 - i] = (struct tui_decision){.time_ms = list[i].time_ms,
                                                            .kind = list[i].kind,
                                                            .outcome = list[i].outcome,
                                                            .by = list[i].by,
                                                            .target = list[i].target,
                                                            .rule_id = list[i].rule_id,
                                                            .rule = list[i].rule};
    if (front->tui)
        tui_show_decisions(front->tui, newest_first, count);
}

static void on_list_decisions(void *arg)
{
    struct front *front = arg;
    approvals_list(front->approvals, on_listed, front);
}

static void on_forget(void *arg, int64_t rule_id)
{
    struct front *front = arg;
    approvals_forget(front->approvals, rule_id);
    on_list_decisions(front);
}

static void on_list_ports(void *arg)
{
    struct front *front = arg;
    OWNED struct publish_row *rows = NULL;
    size_t count = publish_list(front->publisher, &rows);
    OWNED struct tui_port *ports = xcalloc(count + 1, sizeof *ports);
    for (size_t i = 0; i < count; i++)
        ports[i] = (struct tui_port){rows[i].port, rows[i].listening, rows[i].published};
    if (front->tui)
        tui_show_ports(front->tui, ports, count);
}

static bool on_publish(void *arg, uint16_t port, bool wanted, struct err *e)
{
    struct front *front = arg;
    if (wanted)
        return publish_add(front->publisher, port, e);
    publish_withdraw(front->publisher, port);
    return true;
}

static void on_hung_up(void *arg)
{
    struct front *front = arg;
    front->hung_up(front->arg);
}

static void on_stop_typed(void *arg)
{
    struct front *front = arg;
    jobs_stop_typed(front->jobs);
}

bool front_open(struct front *front, struct event_base *loop, int pty, const char *workspace,
                bool offline, struct err *e)
{
    if (pty >= 0) {
        struct tui_config config = {.loop = loop,
                                    .pty = pty,
                                    .workspace = workspace,
                                    .prefix = front->prefix,
                                    .recorder = front->recorder,
                                    .network = offline ? "offline" : "ask",
                                    .hooks = {.arg = front,
                                              .answer = on_answer,
                                              .list_decisions = on_list_decisions,
                                              .forget = on_forget,
                                              .list_ports = on_list_ports,
                                              .publish = on_publish,
                                              .stop_typed = on_stop_typed,
                                              .hung_up = on_hung_up}};
        front->tui = tui_open(&config, e);
        if (!front->tui)
            return false;
        if (front->publishes)
            on_list_ports(front);
    }
    front->showing = true;
    for (size_t i = 0; i < front->held.count; i++)
        front_notice(front, front->held.items[i]);
    strv_free(&front->held);
    front->held = (struct strv){0};
    return true;
}

void front_close(struct front *front)
{
    front->showing = false;
    if (front->tui)
        tui_close(TAKE(front->tui));
    recorder_finish(TAKE(front->recorder));
}

void front_free(struct front *front)
{
    for (size_t i = 0; i < front->held.count; i++)
        say("%s", front->held.items[i]);
    strv_free(&front->held);
}

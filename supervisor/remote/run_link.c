#include "supervisor/remote/run_link.h"

#include "supervisor/approvals/control.h"
#include "supervisor/approvals/run_state.h"
#include "util/fd.h"
#include "util/os/loop.h"
#include "util/os/packet.h"
#include "util/path.h"

enum {
    RETRY_MS = 50, /* a run's socket exists for a moment before it listens */
    ATTEMPTS_MAX = 20,
    SILENCE_MS = 1000, /* without a first reply; also how often an older run is looked at */
    ANSWER_MS = 3000,
};

/* ---- Questions ---- */

static void take_question(struct run_link *link, struct question *fresh)
{
    const struct approvals_view *view = &link->config->view;
    struct question *known = (struct question *)queue_find(&link->run.questions, fresh->id);
    if (!known) {
        queue_add(&link->run.questions, fresh);
        view->opened(view->arg, fresh);
        return;
    }
    struct question old = *known;
    *known = *fresh;
    *fresh = old;
    question_free(fresh);
    view->reworded(view->arg, known);
}

/* Takes the questions over. One that stays open keeps its address. */
static void set_questions(struct run_link *link, const struct run_news *news)
{
    const struct queue open = {.items = (const struct question **)news->questions,
                               .count = news->question_count};
    for (size_t i = link->run.questions.count; i-- > 0;) {
        const struct question *question = link->run.questions.items[i];
        if (queue_find(&open, question->id))
            continue;
        queue_remove(&link->run.questions, question->id);
        link->config->view.closed(link->config->view.arg, question, NULL);
        question_free((struct question *)question);
    }
    for (size_t i = 0; i < news->question_count; i++)
        take_question(link, (struct question *)news->questions[i]);
}

static void add_stored(void *arg, const struct db_decision *row)
{
    struct run_news *news = arg;
    const struct subject *from = &row->subject;
    if (news->question_count == RUN_QUESTIONS_MAX)
        return;
    struct question *question = xcalloc(1, sizeof *question);
    *question = (struct question){
        row->id, row->ticket, clock_steady_ms() - (clock_wall_ms() - row->time_ms),
        .subject = {from->kind, xstrdup(from->target), .cwd = xstrdup(from->cwd),
                    .rule = xstrdup(from->rule)},
        .wording = {xstrdup(row->summary), .at_risk = xstrdup(row->at_risk)}};
    strv_extend(&question->subject.argv, &from->argv);
    strv_extend(&question->subject.scope, &from->scope);
    request_copy(&question->subject.request, &from->request);
    news->questions[news->question_count++] = question;
}

static void note_running(void *running, const struct db_session *session)
{
    *(bool *)running = session->running;
}

static bool is_running(const struct run_link *link)
{
    struct db *db = link->config->db;
    bool running = false;
    struct err e;
    return db_refresh(db, &e) && db_sessions(db, link->session, note_running, &running, &e) &&
           running;
}

static void read_store(struct run_link *link)
{
    struct run_news news = {0};
    struct db_filter filter = {.session = link->session, .state = DB_OPEN};
    struct err e;
    if (!db_decisions(link->config->db, &filter, add_stored, &news, &e))
        link->config->view.notice(link->config->view.arg, e.text);
    set_questions(link, &news);
}

/* ---- The connection ---- */

static void end(struct run_link *link)
{
    loop_close(&link->readable);
    event_del(link->timer);
    link->accepted = false;
    set_questions(link, &(struct run_news){0});
    link->config->ended(link->config->view.arg, link);
}

static void set_activity(struct run_link *link, enum run_activity activity)
{
    link->run.state.activity = activity;
    link->config->changed(link->config->view.arg, link);
}

/* A failure shows as the end of the stream. */
static void ask_for_news(const struct run_link *link, bool screen)
{
    if (link->accepted)
        packet_send(event_get_fd(link->readable), WORDS(screen ? RUN_WANT_SCREEN : RUN_WANT_STATE),
                    NULL, 0);
}

static void take_news(struct run_link *link, struct run_news *news)
{
    struct inbox_run *run = &link->run;
    free(run->state.branch);
    free(run->state.names);
    run->state = news->state;
    if (news->screen) {
        free(run->picture);
        run->picture = (char *)news->screen;
        run->rows = news->rows;
        run->cols = news->cols;
        run->drawn = false;
    }
    if (news->has_questions)
        set_questions(link, news);
    link->config->changed(link->config->view.arg, link);
}

static void read_reply(struct run_link *link)
{
    int socket = event_get_fd(link->readable);
    struct run_news news = {0};
    struct err e = {0};
    if (link->accepted ? run_news_receive(socket, &news)
                       : control_receive(socket, link->run.session, 0, &e)) {
        event_del(link->timer);
        if (link->accepted)
            take_news(link, &news);
        link->accepted = true;
        if (link->run.state.activity != RUN_OLDER) {
            ask_for_news(link, link->wants_screen);
            return;
        }
    } else if (link->accepted || !is_running(link)) {
        end(link);
        return;
    } else if (e.code != ENOSYS) {
        link->config->view.notice(link->config->view.arg, e.text);
    }
    loop_close(&link->readable);
    link->accepted = false;
    set_activity(link, RUN_OLDER);
    loop_arm(link->timer, 0);
}
LOOP_CALLBACK(read_reply)

static void connect_to_run(struct run_link *link)
{
    int socket =
        control_send(link->config->state_dir, link->run.session, CONTROL_WATCH, &(struct err){0});
    if (socket >= 0) {
        link->readable =
            loop_event(link->config->loop, socket, EV_READ | EV_PERSIST, on_read_reply, link);
        event_add(link->readable, NULL);
    }
    loop_arm(link->timer, socket < 0 ? RETRY_MS : SILENCE_MS);
}

static void check_run(struct run_link *link)
{
    bool polled = link->run.state.activity == RUN_OLDER;
    if (!is_running(link) || (!link->readable && !polled && link->attempts++ == ATTEMPTS_MAX)) {
        end(link);
    } else if (polled) {
        read_store(link);
        loop_arm(link->timer, SILENCE_MS);
    } else if (link->readable) {
        read_store(link);
        set_activity(link, RUN_SUSPENDED);
    } else {
        connect_to_run(link);
    }
}
LOOP_CALLBACK(check_run)

struct run_link *run_link_new(const struct run_link_config *config,
                              const struct db_session *session)
{
    struct run_link *link = xcalloc(1, sizeof *link);
    OWNED_STRV words = {0};
    for (size_t i = 0; i < session->argv.count; i++)
        strv_add(&words, i ? session->argv.items[i] : path_base(session->argv.items[i]));
    *link = (struct run_link){{xstrdup(session->name), xstrdup(session->project),
                               xstrdup(session->workspace), text_command(&words),
                               .state.branch = xstrdup(session->branch)},
                              config,
                              session->id,
                              .timer = loop_event(config->loop, -1, 0, on_check_run, link)};
    connect_to_run(link);
    return link;
}

void run_link_want_screen(struct run_link *link, bool wanted)
{
    if (wanted != link->wants_screen)
        ask_for_news(link, wanted);
    link->wants_screen = wanted;
}

/* ---- Answers ---- */

/* Asking anew for the screen makes the run report as soon as it wakes. */
static void note_suspended(struct run_link *link)
{
    if (!link->accepted)
        return;
    ask_for_news(link, false);
    ask_for_news(link, true);
    set_activity(link, RUN_SUSPENDED);
}

/* A run that has not read the answer by now drops it, since its sender has hung up. */
static void on_answered(int socket, short what, void *arg)
{
    struct run_link *link = arg;
    struct err e;
    if (!control_receive(socket, link->run.session, 0, &e)) {
        err_prepend(&e, "Not answered");
        link->config->view.notice(link->config->view.arg, e.text);
    }
    loop_close(&link->answering);
    if (what == EV_TIMEOUT)
        note_suspended(link);
}

void run_link_answer(struct run_link *link, int64_t id, const struct answer *answer)
{
    const struct question *question = queue_find(&link->run.questions, id);
    struct err e = {.text = "the run has not replied to the last answer yet"};
    int socket = -1;
    if (link->run.state.activity == RUN_SUSPENDED)
        err_format(&e, 0, "the run is suspended, or does not respond; continue it first");
    else if (question && !link->answering)
        socket = control_send_answer(link->config->state_dir, link->run.session, question->ticket,
                                     answer, &e);
    if (socket < 0) {
        if (e.code == EHOSTDOWN)
            note_suspended(link);
        err_prepend(&e, "Not answered");
        link->config->view.notice(link->config->view.arg, e.text);
        return;
    }
    link->answering = loop_event(link->config->loop, socket, EV_READ, on_answered, link);
    loop_arm(link->answering, ANSWER_MS);
}

void run_link_free(struct run_link *link)
{
    struct inbox_run *run = &link->run;
    loop_close(&link->readable);
    loop_close(&link->answering);
    loop_drop(&link->timer);
    for (size_t i = 0; i < run->questions.count; i++)
        question_free((struct question *)run->questions.items[i]);
    queue_clear(&run->questions);
    char *strings[] = {run->session, run->project,      run->workspace,  run->command,
                       run->picture, run->state.branch, run->state.names};
    for (size_t i = 0; i < COUNT(strings); i++)
        free(strings[i]);
    free(link);
}

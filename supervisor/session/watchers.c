#include "supervisor/session/watchers.h"

#include <utlist.h>

#include "supervisor/approvals/control.h"
#include "supervisor/approvals/run_state.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/loop.h"
#include "util/os/packet.h"
#include "util/path.h"

enum {
    WATCHERS_MAX = 32,
    NAMES_BYTES = 500, /* of changed files, which is more than a row shows */
    SCREEN_MS = 100,   /* between two pictures of a screen that keeps changing */
    IDLE_MS = 2000,    /* without output */
};

enum news {
    NEWS_STATE = 1 << 0,
    NEWS_QUESTIONS = 1 << 1,
    NEWS_SCREEN = 1 << 2,
};

struct watcher {
    struct watchers *all;
    struct event *readable;
    unsigned unsent; /* bits of enum news */
    bool waiting, wants_screen;
    struct watcher *next;
};

static void drop(struct watcher *watcher)
{
    LL_DELETE(watcher->all->list, watcher);
    loop_close(&watcher->readable);
    free(watcher);
}

static void tell(struct watcher *watcher)
{
    const struct watchers *all = watcher->all;
    unsigned due = watcher->unsent & ~(watcher->wants_screen ? 0U : NEWS_SCREEN);
    if (!watcher->waiting || !due)
        return;
    OWNED_BUF screen = {0};
    OWNED char *branch = project_read_branch(all->project);
    struct run_news news = {all->state, .has_questions = due & NEWS_QUESTIONS};
    news.state.branch = branch;
    news.state.has_screen = all->term;
    for (size_t i = 0; news.has_questions && i < all->queue.count && i < RUN_QUESTIONS_MAX; i++)
        news.questions[news.question_count++] = all->queue.items[i];
    if (all->term && (due & NEWS_SCREEN)) {
        term_add_picture(all->term, &screen);
        news.rows = term_rows(all->term);
        news.cols = term_cols(all->term);
        news.screen = buf_str(&screen);
    }
    watcher->unsent &= ~due;
    watcher->waiting = false;
    if (!run_news_send(event_get_fd(watcher->readable), &news))
        drop(watcher);
}

static void tell_all(struct watchers *watchers)
{
    struct watcher *watcher, *next;
    LL_FOREACH_SAFE (watchers->list, watcher, next)
        tell(watcher);
}
LOOP_CALLBACK(tell_all)

/* All but a screen goes out at the loop's next turn, together with whatever else has come by then.
 */
static void note(struct watchers *watchers, unsigned news)
{
    bool wanted = false;
    for (struct watcher *watcher = watchers->list; watcher; watcher = watcher->next) {
        watcher->unsent |= news;
        wanted |= news != NEWS_SCREEN || watcher->wants_screen;
    }
    if (wanted && (news != NEWS_SCREEN || !evtimer_pending(watchers->soon, NULL)))
        loop_arm(watchers->soon, news == NEWS_SCREEN ? SCREEN_MS : 0);
}

static void judge_activity(struct watchers *watchers)
{
    int64_t left = watchers->output_ms + IDLE_MS - clock_steady_ms();
    enum run_activity activity = left > 0 || !watchers->term ? RUN_WORKING : RUN_IDLE;
    if (left > 0 && watchers->list)
        loop_arm(watchers->rest, left);
    if (activity != watchers->state.activity)
        note(watchers, NEWS_STATE);
    watchers->state.activity = activity;
}
LOOP_CALLBACK(judge_activity)

static void read_wish(struct watcher *watcher)
{
    OWNED_PACKET(packet);
    if (!packet_receive(event_get_fd(watcher->readable), &packet)) {
        drop(watcher);
        return;
    }
    bool wanted_screen = watcher->wants_screen;
    watcher->wants_screen = streq(packet_word(&packet, 0), RUN_WANT_SCREEN);
    watcher->waiting = true;
    if (watcher->wants_screen && !wanted_screen)
        watcher->unsent |= NEWS_STATE | NEWS_SCREEN;
    if (watcher->unsent & ~(unsigned)NEWS_SCREEN)
        tell(watcher);
    else if (watcher->unsent)
        note(watcher->all, NEWS_SCREEN);
}
LOOP_CALLBACK(read_wish)

bool watchers_add(struct watchers *watchers, int *socket, struct err *e)
{
    int count = 0;
    struct watcher *watcher;
    LL_COUNT(watchers->list, watcher, count);
    if (count == WATCHERS_MAX)
        return err_set(e, 0, "%d inboxes and shells watch this run already; close one", count);
    if (!watchers->soon) {
        watchers->soon = loop_event(watchers->loop, -1, 0, on_tell_all, watchers);
        watchers->rest = loop_event(watchers->loop, -1, 0, on_judge_activity, watchers);
    }
    control_accept(*socket);
    watcher = xcalloc(1, sizeof *watcher);
    *watcher = (struct watcher){
        watchers,
        loop_event(watchers->loop, fd_take(socket), EV_READ | EV_PERSIST, on_read_wish, watcher),
        .unsent = NEWS_STATE | NEWS_QUESTIONS};
    event_add(watcher->readable, NULL);
    LL_PREPEND(watchers->list, watcher);
    judge_activity(watchers);
    return true;
}

void watchers_note_opened(struct watchers *watchers, const struct question *question)
{
    queue_add(&watchers->queue, question);
    if (watchers->queue.count <= RUN_QUESTIONS_MAX)
        note(watchers, NEWS_QUESTIONS);
}

void watchers_note_reworded(struct watchers *watchers)
{
    note(watchers, NEWS_QUESTIONS);
}

void watchers_note_closed(struct watchers *watchers, const struct question *question)
{
    queue_remove(&watchers->queue, question->id);
    note(watchers, NEWS_QUESTIONS);
}

void watchers_note_changes(struct watchers *watchers, const struct changes *changes)
{
    OWNED_BUF names = {0};
    for (size_t i = 0; i < changes->count && names.len < NAMES_BYTES; i++)
        buf_printf(&names, "%s%s", i ? ", " : "",
                   path_shortened(changes->files[i].path, watchers->project->workspace));
    free(watchers->state.names);
    watchers->state.names = buf_take(&names);
    watchers->state.files = changes->count;
    watchers->state.added = changes->added;
    watchers->state.removed = changes->removed;
    note(watchers, NEWS_STATE);
}

void watchers_note_output(void *arg)
{
    struct watchers *watchers = arg;
    watchers->output_ms = clock_steady_ms();
    if (watchers->list && watchers->state.activity == RUN_IDLE)
        judge_activity(watchers);
    note(watchers, NEWS_SCREEN);
}

void watchers_note_suspended(struct watchers *watchers, bool suspended)
{
    watchers->state.activity = RUN_SUSPENDED;
    note(watchers, NEWS_STATE);
    if (!suspended)
        judge_activity(watchers);
    tell_all(watchers);
}

void watchers_stop(struct watchers *watchers)
{
    while (watchers->list)
        drop(watchers->list); /* NOLINT(clang-analyzer-unix.Malloc): drop unlinks it */
    loop_drop(&watchers->soon);
    loop_drop(&watchers->rest);
    queue_clear(&watchers->queue);
    free(TAKE(watchers->state.names));
}

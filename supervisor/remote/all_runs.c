/* supervisor/remote/all_runs.c - find the running sessions as they start, and connect them to the
 * inbox's screen. */
#include <sys/inotify.h>
#include <utlist.h>

#include "supervisor/approvals/control.h"
#include "supervisor/remote/remote.h"
#include "supervisor/remote/run_link.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/os/loop.h"

struct all_runs {
    struct inbox inbox;
    struct run_link_config links;
    struct event *started; /* the folder of sockets has a new name */
    struct err *e;
    bool failed;
};

/* ---- From the runs ---- */

static void on_opened(void *all, const struct question *question)
{
    tui_question_opened(((struct all_runs *)all)->inbox.tui, question);
}

static void on_reworded(void *all, const struct question *question)
{
    tui_question_reworded(((struct all_runs *)all)->inbox.tui, question);
}

static void on_closed(void *all, const struct question *question, const struct answer *answer)
{
    tui_question_closed(((struct all_runs *)all)->inbox.tui, question, answer);
}

static void on_notice(void *all, const char *text)
{
    tui_flash(((struct all_runs *)all)->inbox.tui, text);
}

static void on_changed(void *all, struct run_link *link)
{
    (void)link;
    tui_redraw(((struct all_runs *)all)->inbox.tui);
}

static void on_ended(void *arg, struct run_link *link)
{
    struct inbox *inbox = &((struct all_runs *)arg)->inbox;
    LL_DELETE(inbox->runs, &link->run);
    if (inbox->chosen == &link->run)
        inbox->chosen = NULL;
    run_link_free(link);
    tui_redraw(inbox->tui);
}

/* ---- From the screen ---- */

static void on_answer(void *arg, int64_t id, const struct answer *answer)
{
    struct inbox_run *run = inbox_find_asker(&((struct all_runs *)arg)->inbox, id);
    if (run)
        run_link_answer(run_link_of(run), id, answer);
}

static void on_chose(void *arg)
{
    const struct inbox *inbox = &((struct all_runs *)arg)->inbox;
    for (struct inbox_run *run = inbox->runs; run; run = run->next)
        run_link_want_screen(run_link_of(run), run == inbox->chosen);
}

static void quit(void *all)
{
    event_base_loopbreak(((struct all_runs *)all)->links.loop);
}

/* ---- Finding runs ---- */

static int by_start(struct inbox_run *a, struct inbox_run *b)
{
    return run_link_of(a)->session < run_link_of(b)->session ? -1 : 1;
}

static void add_run(void *arg, const struct db_session *session)
{
    struct all_runs *all = arg;
    for (const struct inbox_run *run = all->inbox.runs; run; run = run->next)
        if (streq(run->session, session->name))
            return;
    if (!session->running)
        return;
    struct inbox_run *run = &run_link_new(&all->links, session)->run;
    LL_INSERT_INORDER(all->inbox.runs, run, by_start);
}

static bool find_runs(struct all_runs *all)
{
    struct db *db = all->links.db;
    OWNED_STRV names = {0};
    if (!control_list(all->links.state_dir, &names, all->e) || !db_refresh(db, all->e))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        int64_t id = 0;
        if (db_session_find(db, names.items[i], "", &id, all->e)
                ? !db_sessions(db, id, add_run, all, all->e)
                : all->e->code != ENOENT)
            return false;
    }
    tui_redraw(all->inbox.tui);
    return true;
}

static void read_folder(struct all_runs *all)
{
    char events[4096];
    while (read(event_get_fd(all->started), events, sizeof events) > 0)
        ;
    OWNED char *folder = db_running_folder(all->links.state_dir);
    all->failed =
        access(folder, F_OK) < 0
            ? !err_set(all->e, errno, "watch %s for new runs; start the inbox again", folder)
            : !find_runs(all);
    if (all->failed)
        quit(all);
}
LOOP_CALLBACK(read_folder)

static bool watch_folder(struct all_runs *all)
{
    OWNED char *folder = db_running_folder(all->links.state_dir);
    OWNED_FD watch = folders_make(folder) ? inotify_init1(IN_NONBLOCK | IN_CLOEXEC) : -1;
    if (watch < 0 ||
        inotify_add_watch(watch, folder, IN_CREATE | IN_DELETE_SELF | IN_MOVE_SELF) < 0)
        return err_set(all->e, errno,
                       "watch %s for new runs (`agentsup pending --follow` needs no watch)",
                       folder);
    all->started =
        loop_event(all->links.loop, fd_take(&watch), EV_READ | EV_PERSIST, on_read_folder, all);
    return event_add(all->started, NULL) == 0;
}

bool remote_inbox(struct db *db, const struct project *project, const struct settings *settings,
                  struct err *e)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return err_set(e, 0,
                       "the inbox needs a terminal; without one, use `agentsup pending --follow`");
    struct event_base *loop = event_base_new();
    if (!loop)
        return err_set(e, errno, "create an event loop");
    struct all_runs all = {.inbox = {.arg = &all, .chose = on_chose, .quit = quit},
                           .links = {loop,
                                     db,
                                     project->state_dir,
                                     {&all, on_opened, on_reworded, on_closed, on_notice},
                                     on_changed,
                                     on_ended},
                           .e = e};
    struct tui_config config = {loop, .prefix = settings->prefix,
                                .hooks = {&all, .answer = on_answer}, .hung_up = {quit, &all}};
    bool ok = watch_folder(&all) && inbox_open(&all.inbox, config, e) && find_runs(&all) &&
              event_base_dispatch(loop) >= 0 && !all.failed;
    inbox_close(&all.inbox);
    for (struct inbox_run *run = all.inbox.runs, *next; run; run = next) {
        next = run->next;
        run_link_free(run_link_of(run));
    }
    loop_close(&all.started);
    event_base_free(loop);
    return ok;
}

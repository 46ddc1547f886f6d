/* supervisor/live/going_back.c - take files back while the run goes on.
 * Runs in:  the gate's thread, so that the broker changes nothing meanwhile.
 * Promises: it is a step of the run's own journal, and keeps what it replaces. So going back to the
 *           step before it undoes it, and `diff` and `undo` stay right afterwards. */
#include <fcntl.h>

#include "supervisor/gate/broker/steps.h"
#include "supervisor/live/state.h"
#include "supervisor/review/screen_text.h"
#include "supervisor/undo/restore/restore.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

#define PLAN_FOLDER                                                                                \
    "back"           /* in the undo folder, so that the plan's copies have numbers of their own */
#define NAMED_MAX 12 /* files in the line for the agent */

struct going_back {
    const struct live *live;
    const struct change_choice *choice;
    struct buf result;
    char *for_agent;
};

static const char *short_path(const struct live *live, const char *path)
{
    return path_shortened(path, live->config.project->workspace);
}

static char *make_title(const struct going_back *back)
{
    const struct change_choice *choice = back->choice;
    OWNED char *when = choice->step ? xasprintf("step %u", choice->step) : xstrdup("the start");
    const char *what = choice->path ? short_path(back->live, choice->path) : "the workspace";
    return choice->ticket ? xasprintf("you took back the change to %s", what)
                          : xasprintf("you took %s back to %s", what, when);
}

static char *describe_for_agent(const struct live *live, const struct undo_plan *plan)
{
    OWNED_BUF line = {0};
    size_t count = 0;
    bool by_git = false;
    buf_puts(&line, "I undid some of your changes:");
    for (const struct path_change *change = plan->changes; change < plan->changes + plan->count;
         change++) {
        bool is_gits = strstr(change->path, "/.git/");
        by_git |= is_gits && path_change_is_undoable(change);
        if (!is_gits && !change->skip && diff_is_listed(plan, change) && count++ < NAMED_MAX)
            buf_printf(&line, "%s %s %.100s", count > 1 ? "," : "",
                       !change->before.mode ? "removed"
                       : change->now.mode   ? "reverted"
                                            : "restored",
                       short_path(live, change->path));
    }
    if (count > NAMED_MAX)
        buf_printf(&line, " and %zu more", count - NAMED_MAX);
    if (by_git)
        buf_printf(&line, "%s reverted git's state", count ? "," : "");
    buf_puts(&line, ". Read those again before you go on. ");
    return text_escaped(line.data);
}

static void add_text(struct going_back *back, char *text)
{
    buf_puts(&back->result, text);
    free(text);
}

static uint64_t find_whose(void *arg, const char *path)
{
    const struct broker *broker = arg;
    struct statx st;
    return sandbox_stat_path(broker->context->sandbox, path, &st) ? judge_whose(broker->judge, &st)
                                                                  : 0;
}

/* What was the agent's own is so again, or the person would be asked about its next edit. */
static bool restore_with_owners(const struct restore *restore, const struct undo_plan *plan,
                                struct err *e)
{
    struct broker *broker = restore->arg;
    OWNED uint64_t *whose = xcalloc(plan->count, sizeof *whose);
    for (size_t i = 0; i < plan->count; i++) {
        const struct path_change *change = &plan->changes[i];
        if (path_change_is_undoable(change) && S_ISREG(change->before.mode))
            whose[i] = change->copy ? change->whose : find_whose(broker, change->source);
    }
    if (!restore_run(restore, e))
        return false;
    for (size_t i = 0; i < plan->count && !*restore->left; i++) {
        struct statx st;
        if (whose[i] && sandbox_stat_path(broker->context->sandbox, plan->changes[i].path, &st))
            judge_note_restored(broker->judge, &st, whose[i]);
    }
    return true;
}

static bool carry_out(struct going_back *back, struct broker *broker, const struct undo_plan *plan,
                      struct err *e)
{
    OWNED_STRV remarks = {0};
    OWNED char *title = make_title(back);
    size_t left = 0;
    (void)mkdirat(plan->folder, PLAN_FOLDER, 0700);
    OWNED_FD folder = openat(plan->folder, PLAN_FOLDER, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return err_set(e, errno, "make a folder for the plan");
    if (!plan_file_write(folder, plan, e))
        return false;
    steps_begin_by_person(broker, title);
    bool done = restore_with_owners(
        &(struct restore){folder, plan->folder, false, &left, &remarks, find_whose, broker}, plan,
        e);
    for (size_t i = 0; i < remarks.count; i++)
        add_text(back, screen_text_remark(remarks.items[i]));
    back->for_agent = describe_for_agent(back->live, plan);
    if (!done && plan_file_drop(folder, &(struct err){0}))
        err_prepend(
            e, "Only partly done, and every file is kept; go back again once this is put right");
    if (done)
        add_text(back, screen_text_plan(plan, back->live->config.project->workspace, true));
    return done;
}

static void go_back(void *arg)
{
    struct going_back *back = arg;
    struct broker *broker = gate_broker(*back->live->config.gate);
    struct undo_plan plan;
    struct err e = {0, "No files differ any more"};
    umask(022); /* this thread has that of the last caller */
    journal_writer_catch_up(broker->journal);
    journal_writer_flush(broker->journal);
    if (!comparing_make_plan(back->live, back->choice, true, &plan, &e) || !plan.undoable ||
        !carry_out(back, broker, &plan, &e))
        add_text(back, screen_text_remark(e.text));
    undo_plan_free(&plan);
}

char *going_back_run(void *arg, const struct change_choice *choice, char **for_agent)
{
    struct live *live = arg;
    struct going_back back = {live, .choice = choice};
    mailbox_call(gate_broker(*live->config.gate)->context->loop.mailbox, go_back, &back);
    counting_now(live);
    *for_agent = back.for_agent;
    return buf_take(&back.result);
}

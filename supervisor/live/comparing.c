/* supervisor/live/comparing.c - make the diffs and the plans that the screen shows. */
#include "supervisor/live/state.h"
#include "supervisor/review/screen_text.h"
#include "supervisor/undo/changes/planner.h"

enum purpose {
    FOR_DIFF,
    FOR_PLAN,
    FOR_WRITTEN
};

struct job {
    struct live *live;
    enum purpose purpose;
    uint64_t number; /* or 0 if no later request outdates it */
    struct change_choice choice;
    char *path; /* that the choice points to */
    char *text;
    bool has_work;
};

bool comparing_make_plan(const struct live *live, const struct change_choice *choice, bool to_undo,
                         struct undo_plan *plan, struct err *e)
{
    const struct project *project = live->config.project;
    char *paths[] = {(char *)choice->path};
    struct undo_filter filter = {project->workspace,
                                 .ticket = choice->ticket,
                                 .paths = {paths, choice->path != NULL, 0},
                                 .force = choice->force || !to_undo,
                                 .git = choice->git,
                                 .only_to_show = !to_undo,
                                 .step_use = !choice->step ? STEP_UNUSED
                                             : to_undo     ? STEP_BACK_TO
                                                           : STEP_ALONE,
                                 .step = choice->step};
    return planner_make(journal_folder(project->state_dir, live->session, false), &filter, plan, e);
}

static bool is_wanted(const struct job *job)
{
    return !job->live->loop.stopping && (!job->number || job->number == job->live->last_asked);
}

static void work(void *arg)
{
    struct job *job = arg;
    const struct project *project = job->live->config.project;
    struct undo_plan plan;
    struct err e;
    if (!is_wanted(job))
        return;
    if (!comparing_make_plan(job->live, &job->choice, job->purpose == FOR_PLAN, &plan, &e))
        job->text = screen_text_remark(e.text);
    else if (job->purpose == FOR_PLAN)
        job->text = screen_text_plan(&plan, project->workspace, false);
    else
        job->text =
            screen_text_diff(job->live->git, &plan, project->workspace, project->home, !job->path);
    job->has_work = plan.undoable;
    undo_plan_free(&plan);
}

static void deliver(void *arg)
{
    OWNED struct job *job = arg;
    struct tui *tui = job->text && is_wanted(job) ? live_tui(job->live) : NULL;
    if (tui && job->purpose == FOR_DIFF)
        tui_show_diff(tui, job->text);
    else if (tui && job->purpose == FOR_PLAN)
        tui_show_plan(tui, job->text, job->has_work);
    else if (tui && job->has_work)
        tui_show_written(tui, job->path, job->choice.ticket, job->text);
    free(job->path);
    free(job->text);
}

static void post(void *arg)
{
    struct job *job = arg;
    if (worker_post(&job->live->loop, &job->live->comparer, work, deliver, job))
        return;
    job->text = screen_text_remark("No thread could be started for this");
    deliver(job);
}

static struct job *job_new(struct live *live, enum purpose purpose,
                           const struct change_choice *choice)
{
    struct job *job = xcalloc(1, sizeof *job);
    *job = (struct job){live, purpose, purpose == FOR_WRITTEN ? 0 : ++live->last_asked, *choice,
                        .path = xstrdup(choice->path)};
    job->choice.path = job->path;
    return job;
}

void comparing_ask_for_diff(void *arg, const struct change_choice *choice)
{
    post(job_new(arg, FOR_DIFF, choice));
}

void comparing_ask_for_plan(void *arg, const struct change_choice *choice)
{
    post(job_new(arg, FOR_PLAN, choice));
}

void comparing_on_written(void *arg, const char *path, ticket_t ticket)
{
    struct live *live = arg;
    mailbox_post(
        live->loop.mailbox, post,
        job_new(live, FOR_WRITTEN, &(struct change_choice){.path = path, .ticket = ticket}));
}

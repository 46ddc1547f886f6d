/* supervisor/live/counting.c - list the run's changed files and its steps, a little after each
 * change.
 * Promises: unless the person asks, counting takes at most a tenth of one core's time. */
#include <uthash.h>

#include "supervisor/live/state.h"
#include "supervisor/review/diff.h"
#include "supervisor/undo/changes/steps.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/loop.h"

#define DELAY_MS 100 /* after a change, for those that follow it */
#define REST_FACTOR 9

/* What was found about one change. It holds while the change is the same. */
struct counted {
    struct changed_file file;
    struct file_state before, now;
    bool is_build, settled; /* settled: a later write would have changed `now` */
    UT_hash_handle hh;
};

struct count {
    struct live *live;
    struct changes changes;
    int64_t took_ms;
};

/* ---- On the worker ---- */

static void forget_all(struct counted **known)
{
    for (struct counted *each; (each = *known); free(each)) {
        HASH_DEL(*known, each); /* NOLINT(clang-analyzer-*): uthash */
        free(each->file.path);
    }
}

static struct counted *find(struct counted *known, const struct path_change *change)
{
    struct counted *found = NULL;
    HASH_FIND_STR(known, change->path, found);
    bool holds = found && found->settled &&
                 memcmp(&found->now, &change->now, sizeof found->now) == 0 &&
                 memcmp(&found->before, &change->before, sizeof found->before) == 0;
    return holds ? found : NULL;
}

static struct counted *counted_new(struct live *live, const struct path_change *change)
{
    uint64_t was = change->before.mode, is = change->now.mode;
    int64_t age_ms = clock_wall_ms() - (int64_t)(change->now.modified_ns / 1000000);
    struct counted *counted = xcalloc(1, sizeof *counted);
    *counted = (struct counted){{xstrdup(change->path), .mark = (char)(!was  ? 'A'
                                                                       : !is ? 'D'
                                                                             : 'M')},
                                change->before,
                                change->now,
                                build_output_holds(&live->counting.build, change),
                                .settled = llabs(age_ms) > CLOCK_TICK_MS};
    return counted;
}

static bool count_lines(void *arg, const struct path_change *change, const char *remark,
                        const struct git_patch *patch)
{
    const struct live *live = arg;
    uint64_t was = change->before.mode, is = change->now.mode;
    struct counted *counted = NULL;
    HASH_FIND_STR(live->counting.known, change->path, counted);
    if (counted) {
        counted->file.remark = remark || patch->hunks.len ? remark
                               : S_ISDIR(was | is)        ? "folder"
                               : was && is                ? "mode"
                                                          : "empty";
        counted->file.added = patch->added;
        counted->file.removed = patch->removed;
    }
    return !live->loop.stopping;
}

static bool ignore_rules_changed(struct counted *known, const struct undo_plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        if (ends_with(plan->changes[i].path, "/.gitignore") && !find(known, &plan->changes[i]))
            return true;
    return false;
}

/* Make `known` hold the plan's changes, in its order. */
static void bring_up_to_date(struct live *live, const struct undo_plan *plan)
{
    struct counted *old = TAKE(live->counting.known);
    OWNED bool *wanted = xcalloc(plan->count + 1, sizeof *wanted);
    if (ignore_rules_changed(old, plan))
        forget_all(&old);
    for (size_t i = 0; i < plan->count && !live->loop.stopping; i++) {
        const struct path_change *change = &plan->changes[i];
        if (!diff_is_listed(plan, change))
            continue;
        struct counted *counted = find(old, change);
        if (counted) {
            HASH_DEL(old, counted); /* NOLINT(clang-analyzer-*): uthash */
        } else {
            counted = counted_new(live, change);
            wanted[i] = !counted->is_build;
        }
        /* NOLINTNEXTLINE(clang-analyzer-*): uthash */
        HASH_ADD_KEYPTR(hh, live->counting.known, counted->file.path, strlen(change->path),
                        counted);
        if (counted->is_build)
            build_output_count(&live->counting.build, change);
    }
    forget_all(&old);
    diff_compare(live->git, plan, wanted, count_lines, live);
}

static void count_files(struct live *live, const struct undo_plan *plan, struct changes *changes)
{
    bring_up_to_date(live, plan);
    changes->build = build_output_take_line(&live->counting.build);
    changes->files = xcalloc(plan->count + 1, sizeof *changes->files);
    for (const struct counted *counted = live->counting.known; counted;
         counted = counted->hh.next) {
        if (counted->is_build)
            continue;
        changes->files[changes->count] = counted->file;
        changes->files[changes->count++].path = xstrdup(counted->file.path);
        changes->added += counted->file.added;
        changes->removed += counted->file.removed;
    }
}

static void work(void *arg)
{
    struct count *count = arg;
    struct live *live = count->live;
    const struct project *project = live->config.project;
    int64_t began_ms = clock_steady_ms();
    struct undo_plan plan = {.folder = -1};
    OWNED_ENTRIES entries = {0};
    struct err e;
    if ((live->counting.build.rules || build_output_start(&live->counting.build, live->git,
                                                          project->workspace, project->home, &e)) &&
        comparing_make_plan(live, &(struct change_choice){0}, false, &plan, &e) &&
        (plan.folder < 0 || journal_read(plan.folder, JOURNAL_NAME, &entries, &e))) {
        steps_list(&entries, &count->changes.steps);
        count_files(live, &plan, &count->changes);
    } else {
        count->changes.failure = xstrdup(e.text);
    }
    undo_plan_free(&plan);
    count->took_ms = clock_steady_ms() - began_ms;
}

/* ---- On the main thread ---- */

static void schedule(void *arg)
{
    struct live *live = arg;
    int64_t wait_ms = live->counting.earliest_ms - clock_steady_ms();
    if (!live->counting.busy && !live->loop.stopping)
        loop_arm(live->counting.timer, wait_ms > DELAY_MS ? wait_ms : DELAY_MS);
}

static void deliver(void *arg)
{
    OWNED struct count *count = arg;
    struct live *live = count->live;
    live->config.counted(live->config.arg, &count->changes);
    changes_free(&count->changes);
    live->counting.busy = false;
    live->counting.earliest_ms = clock_steady_ms() + count->took_ms * REST_FACTOR;
    if (live->counting.again)
        counting_now(live);
    else if (live->counting.told)
        schedule(live);
}

void counting_now(void *arg)
{
    struct live *live = arg;
    live->counting.again = live->counting.busy;
    if (live->counting.busy)
        return;
    event_del(live->counting.timer);
    live->counting.told = false;
    struct count *count = xcalloc(1, sizeof *count);
    count->live = live;
    live->counting.busy = worker_post(&live->loop, &live->counting.worker, work, deliver, count);
    if (!live->counting.busy)
        free(count);
}
LOOP_CALLBACK(counting_now)

/* On the gate's thread. */
void counting_on_changed(void *arg)
{
    struct live *live = arg;
    if (!atomic_exchange(&live->counting.told, true))
        mailbox_post(live->loop.mailbox, schedule, live);
}

void counting_init(struct live *live)
{
    live->counting.timer = loop_event(live->config.loop, -1, 0, on_counting_now, live);
}

void counting_free(struct live *live)
{
    loop_drop(&live->counting.timer);
    forget_all(&live->counting.known);
    build_output_free(&live->counting.build);
}

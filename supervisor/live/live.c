#include "supervisor/live/state.h"
#include "supervisor/review/diff.h"
#include "util/fd.h"

struct live *live_new(const struct live_config *config, struct err *e)
{
    struct live *live = xcalloc(1, sizeof *live);
    *live = (struct live){*config,
                          xstrdup(config->session),
                          {live, counting_on_changed, config->on_screen ? running_on_started : NULL,
                           config->on_screen ? comparing_on_written : NULL},
                          .counting.told = !config->on_screen,
                          .counting.worker.name = "changes worker",
                          .comparer.name = "diff worker"};
    live->git = diff_open_git(&live->root);
    counting_init(live);
    live->loop.mailbox = mailbox_new(e);
    if (live->loop.mailbox && mailbox_watch(live->loop.mailbox, config->loop, e))
        return live;
    live_free(live);
    return NULL;
}

static void hold(void *live, bool held)
{
    gate_hold(*((struct live *)live)->config.gate, held);
}

static bool may_copy(void *live, const char *path)
{
    return sharing_may_copy(((struct live *)live)->config.sharing, path);
}

static bool share(void *live, const struct share_request *request, struct err *e)
{
    return sharing_share(((struct live *)live)->config.sharing, request, e);
}

struct work_hooks live_hooks(struct live *live)
{
    return (struct work_hooks){live,
                               counting_now,
                               comparing_ask_for_diff,
                               comparing_ask_for_plan,
                               hold,
                               going_back_run,
                               may_copy,
                               share};
}

const struct observer *live_observer(struct live *live)
{
    return &live->observer;
}

void live_count(struct live *live)
{
    if (live->counting.told)
        counting_now(live);
}

void live_free(struct live *live)
{
    if (!live)
        return;
    live->loop.stopping = true;
    git_cancel(live->git);
    worker_stop(&live->counting.worker);
    worker_stop(&live->comparer);
    mailbox_free(live->loop.mailbox);
    running_free(live);
    counting_free(live);
    git_free(live->git);
    fd_drop(&live->root);
    free(live->session);
    free(live);
}

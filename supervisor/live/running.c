/* supervisor/live/running.c - keep the list of the agent's commands that have not ended. */
#include <fcntl.h>
#include <utlist.h>

#include "supervisor/live/state.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/os/loop.h"

#define RUNNING_MAX 32 /* of more than this, the oldest are no longer listed */

struct running {
    struct live *live;
    struct moment moment;
    int pidfd;
    struct event *ended;
    struct running *next;
};

static void show(const struct live *live)
{
    struct moment items[RUNNING_MAX];
    struct moments list = {items, 0};
    for (const struct running *each = live->running; each && list.count < RUNNING_MAX;
         each = each->next)
        items[list.count++] = each->moment;
    if (live_tui(live))
        tui_show_running(live_tui(live), &list);
}

static void drop(struct running **link)
{
    struct running *command = *link;
    *link = command->next;
    loop_drop(&command->ended);
    fd_drop(&command->pidfd);
    free(command->moment.text);
    free(command);
}

static void end(struct running *command)
{
    struct live *live = command->live;
    struct running **link = &live->running;
    while (*link != command)
        link = &(*link)->next;
    drop(link);
    show(live);
}
LOOP_CALLBACK(end)

static void add(void *arg)
{
    struct running *command = arg, *each;
    struct live *live = command->live;
    int count = 0;
    LL_COUNT(live->running, each, count);
    if (count == RUNNING_MAX)
        drop(&live->running);
    LL_APPEND(live->running, command);
    command->ended = loop_event(live->config.loop, command->pidfd, EV_READ, on_end, command);
    event_add(command->ended, NULL);
    show(live);
}

void running_on_started(void *arg, const struct caller *caller, const char *command)
{
    struct live *live = arg;
    int pidfd = fcntl(caller->pidfd, F_DUPFD_CLOEXEC, 0);
    if (pidfd < 0)
        return;
    struct running *running = xcalloc(1, sizeof *running);
    *running = (struct running){
        live, {clock_wall_ms(), MOMENT_RUNNING, .text = xstrdup(command)}, .pidfd = pidfd};
    mailbox_post(live->loop.mailbox, add, running);
}

void running_free(struct live *live)
{
    while (live->running)
        drop(&live->running);
}

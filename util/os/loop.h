/* util/os/loop.h - short forms of libevent calls. A lack of memory for an event aborts. */
#pragma once

#include <event2/event.h>
#include <unistd.h>

#include "util/base.h"

/* Define on_FUNCTION, a libevent callback that calls FUNCTION with the event's argument. */
#define LOOP_CALLBACK(function)                                                                    \
    static void on_##function(int fd, short what, void *arg)                                       \
    {                                                                                              \
        (void)fd, (void)what;                                                                      \
        function(arg);                                                                             \
    }

static inline struct event *loop_event(struct event_base *base, int fd, short what,
                                       event_callback_fn run, void *arg)
{
    struct event *event = event_new(base, fd, what, run, arg);
    if (!event)
        abort();
    return event;
}

/* Start watching the event, with a timeout `ms` milliseconds from now. */
static inline bool loop_arm(struct event *event, int64_t ms)
{
    struct timeval delay = {.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};
    return event_add(event, &delay) == 0;
}

static inline void loop_drop(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}

/* loop_drop for an event that owns its descriptor, which is closed too. */
static inline void loop_close(struct event **event)
{
    int fd = *event ? event_get_fd(*event) : -1;
    loop_drop(event);
    if (fd >= 0)
        close(fd);
}

/* supervisor/live/live.h - serve the screen's views of the agent's work while it goes on.
 * Runs in:  the main thread's event loop. Whatever reads files runs on two threads of its own,
 *           which start at first need. Going back runs on the gate's.
 * Promises: no question waits for any of it, and nothing runs while the sandbox is at rest. */
#pragma once

#include "supervisor/live/sharing.h"
#include "tui/live/tui.h"

struct live;

/* All but `session`, which is copied, outlive the result. */
struct live_config {
    struct event_base *loop;
    const struct project *project;
    const char *session;
    struct sharing *sharing;
    struct tui *const *tui;   /* NULL there while no screen is open */
    struct gate *const *gate; /* set before the event loop runs */
    bool on_screen;           /* if not, only changes are counted, and only from live_count on */
    void (*counted)(void *arg, struct changes *changes); /* may take the contents over */
    void *arg;
};

struct live *live_new(const struct live_config *config, struct err *e);
struct work_hooks live_hooks(struct live *live);
/* Count the changes now, and from now on. */
void live_count(struct live *live);
const struct observer *live_observer(struct live *live);
/* Call this after gate_free, which may still tell the observer of something. */
void live_free(struct live *live);

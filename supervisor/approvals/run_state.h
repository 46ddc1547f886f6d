/* supervisor/approvals/run_state.h - what a run tells the inbox or a shell about itself.
 * Protocol: the watcher sends one word, RUN_WANT_STATE or RUN_WANT_SCREEN. The run replies as soon
 *           as it has news, with a packet that holds a file in memory, and then waits to be asked
 *           again. So a watcher that has stopped reading costs the run nothing. A watcher that asks
 *           for the screen anew gets a reply at once. */
#pragma once

#include "policy/types/decision.h"
#include "policy/types/run.h"
#include "util/buf.h"

#define RUN_WANT_STATE "state"
#define RUN_WANT_SCREEN "screen"

enum {
    RUN_QUESTIONS_MAX = 50 /* later ones are sent as earlier ones close */
};

/* One reply. A part that is unchanged since the last is left out. Start from {0}. */
struct run_news {
    struct run_state state;
    bool has_questions;
    const struct question *questions[RUN_QUESTIONS_MAX];
    size_t question_count;
    int rows, cols;     /* of the screen; 0 if it is left out */
    const char *screen; /* output that draws it */
};

/* Everything in `news` is borrowed. Never blocks. */
bool run_news_send(int socket, const struct run_news *news);
/* The caller takes over state's strings, the questions and the screen. False at the end of the
 * stream. */
MUST_USE bool run_news_receive(int socket, struct run_news *news);

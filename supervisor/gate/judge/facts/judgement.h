/* supervisor/gate/judge/facts/judgement.h - what the judge tells the broker about a call. */
#pragma once

#include "supervisor/approvals/approvals.h"

enum judgement {
    JUDGE_DENY,
    JUDGE_ALLOW,
    /* The judge needs an answer or a slow fact, and will run the call again when it has that. It
     * never does so before the broker has returned. */
    JUDGE_WAIT,
};

/* What has become of a call so far. */
struct review_status {
    ticket_t ticket;        /* the row of the log that covers it, or 0 */
    bool has_waited;        /* it has waited for an answer */
    bool allowed_by_answer; /* an answer allowed it, and not a rule alone */
    bool content_unseen;    /* that answer was about a protected file that is yet to be written */
    bool out_of_fds;        /* it was denied for lack of a descriptor, and not on its merits */
    /* If a rename was judged by the content of its source, that content. The broker must install
     * exactly these bytes, since the agent may still hold the source open. Otherwise NULL. */
    char *judged_content;
};

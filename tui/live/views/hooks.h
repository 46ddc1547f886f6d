/* tui/live/views/hooks.h - what the screen's commands and views ask of the session. */
#pragma once

#include "policy/types/decision.h"
#include "policy/types/port.h"
#include "util/err.h"

struct view_hooks {
    void *arg;
    /* Deliver the person's answer to a question. */
    void (*answer)(void *arg, int64_t id, const struct answer *answer);
    /* Have tui_show_decisions called, now or later. */
    void (*list_decisions)(void *arg);
    /* Forget a remembered rule. A list that is asked for afterwards reflects that. */
    void (*forget)(void *arg, int64_t rule_id);
    /* Returns the number of ports, newest first. The caller frees *ports. */
    size_t (*list_ports)(void *arg, struct port_state **ports);
    /* Publish a port on the host, or withdraw it. */
    bool (*publish)(void *arg, uint16_t port, bool wanted, struct err *e);
};

/* tui/live/views/hooks.h - what the screen's commands and views ask of the session. */
#pragma once

#include "policy/types/changes.h"
#include "policy/types/decision.h"
#include "policy/types/port.h"
#include "policy/types/share.h"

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
    /* Close the screen without waiting for the command. Only a shell has this. */
    void (*leave)(void *arg);
};

/* What the views ask about the agent's work. */
struct work_hooks {
    void *arg;
    /* Each of these has a function of tui.h called later: tui_show_changes, tui_show_diff and
     * tui_show_plan. Of several requests for a diff or a plan, only the last is answered. */
    void (*list_changes)(void *arg);
    void (*compare)(void *arg, const struct change_choice *choice);
    void (*plan)(void *arg, const struct change_choice *choice);

    /* While the agent is held, it can change no file and start no command. */
    void (*hold)(void *arg, bool held);
    /* Returns what became of it, as a diff for a screen. *for_agent is one line that says what went
     * back, or NULL. The caller frees both. */
    char *(*go_back)(void *arg, const struct change_choice *choice, char **for_agent);
    /* Whether a copy of the file may be offered when its path is pasted. */
    bool (*may_copy)(void *arg, const char *path);
    share_fn *share;
};

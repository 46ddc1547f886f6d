/* tui/live/tui.h - the live screen: a view of the agent's pty, the approval pane and a status line.
 * Runs in:  the main thread's event loop. It owns stdin, stdout and SIGWINCH, so there is only one.
 * Trusts:   the keyboard. No cell of the emulator, and no string in a question.
 * Promises: only the prefix followed by a typed key answers a question. The guards are listed in
 *           keyboard.h. */
#pragma once

#include "tui/live/pty.h"
#include "tui/live/views/screen.h"

struct tui;
struct event_base;

struct tui_callback {
    void (*call)(void *arg);
    void *arg;
};

struct tui_config {
    struct event_base *loop;
    struct pty_handle pty;
    const char *workspace, *network; /* for the status line */
    char prefix;    /* the key that goes with Ctrl, in lower case; 0 for the default */
    bool has_ports; /* ports are published from the start, so the status line must name them */
    enum verdict clipboard;
    struct view_hooks hooks;
    struct work_hooks work;         /* all zero, but for a run's own screen */
    const struct run_list *runs;    /* for the inbox, whose `pty` has nothing but `term` */
    struct tui_callback hung_up;    /* the user's terminal is gone */
    struct tui_callback stop_typed; /* Ctrl-Z is on its way to the agent while a question is open */
};

/* Take over the user's terminal, and watch the pty until tui_close. */
struct tui *tui_open(const struct tui_config *config, struct err *e);
/* Restore the terminal, and print the agent's output and the notices to it. */
void tui_close(struct tui *tui);
/* Give the terminal back to the shell, before the process stops. */
void tui_suspend(struct tui *tui);
/* After any stop: take the terminal and redraw, as soon as the process is in the foreground. */
void tui_resume(struct tui *tui);

/* What `runs` draws has changed. */
void tui_redraw(struct tui *tui);

/* A question is borrowed from opened until closed. */
void tui_question_opened(struct tui *tui, const struct question *question);
void tui_question_reworded(struct tui *tui, const struct question *question);
void tui_question_closed(struct tui *tui, const struct question *question,
                         const struct answer *answer);
/* Show a line in the status line for a few seconds, and print it again on exit. */
void tui_notice(struct tui *tui, const char *text);
/* The same, but it is not printed again. */
void tui_flash(struct tui *tui, const char *text);
/* Deliver what hooks.list_decisions asked for, oldest first. The list is copied. */
void tui_show_decisions(struct tui *tui, const struct recent_decision *decisions, size_t count);

/* Deliver what `work` asked for. Changes may also come unasked, and their contents are taken over.
 * A diff and a plan are as policy/types/changes.h describes, and are copied. */
void tui_show_changes(struct tui *tui, struct changes *changes);
void tui_show_diff(struct tui *tui, const char *diff);
void tui_show_plan(struct tui *tui, const char *plan, bool has_work);
void tui_show_running(struct tui *tui, const struct moments *running);
/* Show what a file now holds that the decision `ticket` allowed before it had any content. */
void tui_show_written(struct tui *tui, const char *path, uint64_t ticket, const char *diff);

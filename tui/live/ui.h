/* tui/live/ui.h - the state of the screen, shared by the files that implement tui.h. */
#pragma once

#include <sys/param.h>

#include "tui/pane/queue.h"
#include "tui/live/tui.h"
#include "tui/record/recorder.h"
#include "tui/tty/canvas.h"
#include "tui/tty/keys.h"
#include "util/clock.h"
#include "util/text.h"

/* Something that takes the keyboard until it is closed. */
struct view {
    const char *hint; /* for the status line */
    /* Draw over the agent's first `height` rows. NULL leaves the agent in sight. */
    void (*draw)(struct tui *tui, int height);
    void (*key)(struct tui *tui, uint32_t key);
};

extern const struct view view_help, view_details, view_decisions, view_scrollback;
extern const struct view view_rule, view_message, view_search, view_links, view_ports;
/* The scrollback as the wheel opens it: typing closes it and goes to the agent. */
extern const struct view view_glance;

/* A cell, with rows counted from the first ever. */
struct spot {
    int64_t row;
    int col;
};

struct search {
    uint32_t codes[100];
    size_t length;
    int64_t origin; /* scroll_top when the typing began */
    struct spot match;
    bool found;
};

enum ui_event {
    EVENT_KEYBOARD,
    EVENT_KEY_TIMEOUT,
    EVENT_AGENT_OUTPUT,
    EVENT_AGENT_READY,
    EVENT_PROBE_TIMEOUT,
    EVENT_FRAME,
    EVENT_TICK,
    EVENT_RESIZE,
    EVENT_FOREGROUND,
    EVENT_COUNT
};

struct tui {
    struct tui_hooks hooks;
    int pty;
    char *workspace, *network; /* inert */
    struct event *events[EVENT_COUNT];

    struct term *term;
    struct recorder *recorder;
    struct term_host host;
    bool probing, hung_up, closing;
    bool away; /* the shell has the terminal: neither read it nor draw */
    struct buf to_agent;
    size_t sent; /* of to_agent */

    struct keys keys;
    uint32_t prefix;
    char prefix_name[sizeof "Ctrl-Space"];
    bool armed;            /* the prefix was the last key */
    uint32_t swallowed[8]; /* keys whose release the agent must not see */
    size_t next_swallowed;

    struct queue queue;
    struct queue_aim aim; /* taken at the prefix */

    const struct view *view;
    int top, page;      /* a list's first visible line, and how many show */
    int64_t scroll_top; /* the scrollback's, counted from the first row ever */
    struct search search;
    int64_t selecting_until_ms; /* till then the mouse is left to the user's terminal */
    struct strv links;          /* newest first */
    bool link_joined;           /* the terminal knows that the link's rows are one line */
    struct answer draft;
    struct buf message;
    struct tui_decision *decisions;
    size_t decision_count;
    int selected;
    bool decisions_known;
    struct tui_port *ports;
    size_t port_count;

    struct strv notices; /* inert; said again on exit */
    char *flash;
    int64_t flash_until_ms;

    int64_t drawn_ms, held_since_ms;
    int drawn_cols;
    bool patchable;  /* only the agent's rows can differ from the last frame */
    int echo_frames; /* how many may still be drawn at once */
    bool bell;
    int agent_shift, agent_height; /* which of the agent's rows are in sight */
};

/* tui.c */
void ui_after(struct tui *tui, enum ui_event event, int64_t ms);
void ui_hang_up(struct tui *tui);
void ui_probe_done(struct tui *tui);

/* frame.c */
void frame_request(struct tui *tui);
/* The same when nothing has changed but the agent's terminal. It may draw at once. */
void frame_output(struct tui *tui);
void frame_expect_echo(struct tui *tui);
void frame_due(struct tui *tui);
/* Show a line in the status bar for a few seconds. */
void frame_flash(struct tui *tui, const char *inert);

/* agent.c */
void agent_read(struct tui *tui);
void agent_drain(struct tui *tui);
void agent_send(struct tui *tui, const char *bytes, size_t count);
void agent_reply(void *arg, const char *bytes, size_t count);
void agent_write_queued(struct tui *tui);
/* Stop or resume reading the keyboard, by how much is queued. */
void agent_throttle(struct tui *tui);

/* input.c */
void input_set_prefix(struct tui *tui, char key);
void input_read(struct tui *tui);
void input_route(void *arg, const struct input *input);

/* mouse.c */
void mouse_route(struct tui *tui, const struct input *in);
/* Turn the agent's mouse modes into those for the user's terminal. */
void mouse_choose_modes(const struct tui *tui, struct term_modes *modes);

/* scrollback.c */
void scrollback_open(struct tui *tui, const struct view *view);
/* Whether a glance has a use for this key. */
bool scrollback_glance_takes(const struct tui *tui, uint32_t key);
void scrollback_paste(struct tui *tui, const char *bytes, size_t count);
void scrollback_draw_prompt(const struct tui *tui, int row, struct term_pos *cursor);
/* "12/340": how far back the view is. */
char *scrollback_position(const struct tui *tui);

/* links.c */
void links_open(struct tui *tui);
/* After a frame that showed a link. */
void links_join_rows(struct tui *tui);

/* commands.c */
/* Which keys the pane lists as it gets narrower. */
enum rank {
    RANK_HELP_ONLY,
    RANK_USEFUL,
    RANK_COMMON,
    RANK_VITAL
};

struct command {
    uint32_t key;
    bool answers; /* it acts on the question that was aimed at */
    int rank;
    const char *name;
    const char *brief; /* for the pane, or NULL */
    const char *help;
    void (*run)(struct tui *tui);
};

extern const struct command commands[];
extern const size_t command_count;

void command_run(struct tui *tui, uint32_t key);
/* Answer the question that was aimed at, if it is still open. */
void command_answer(struct tui *tui, struct answer answer);

/* pane.c: draw the pane upwards from the row before `bottom`, and return its first row. */
int pane_draw(struct tui *tui, int bottom, struct term_pos *cursor);
char *pane_chain(const struct question *question);

/* views.c */
void view_open(struct tui *tui, const struct view *view);
/* Move *position for an arrow or paging key, or close the view for Escape, q or Ctrl-C. */
void view_navigate(struct tui *tui, uint32_t key, int *position);

/* ports.c */
void ports_open(struct tui *tui);
/* "ports: 3000 8080  ", or nothing. */
void ports_add_summary(const struct tui *tui, struct buf *line);

/* prompts.c */
void prompt_paste(struct tui *tui, const char *bytes, size_t count);

/* decisions.c */
void decisions_clear(struct tui *tui);

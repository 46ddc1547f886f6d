#include "tui/live/commands.h"

#include "tui/live/views/views.h"

/* As the pane gets narrower, it lists only the keys of a higher rank. */
enum {
    RANK_HELP_ONLY,
    RANK_USEFUL,
    RANK_COMMON,
    RANK_VITAL
};

/* On which screens a key works. */
enum need {
    NEEDS_NOTHING,
    NEEDS_PTY,   /* not in the inbox */
    NEEDS_RUN,   /* nor in a shell */
    NEEDS_SHELL, /* only in a shell */
};

/* A key that may follow the prefix. It has either `run`, or `respond` and `answer`. */
struct command {
    uint32_t key;
    int rank; /* how much room the pane needs before it lists the key */
    const char *name, *help;
    const char *brief; /* the word for it in the pane, if it is ever listed there */
    void (*run)(struct screen *s);
    /* Send `answer`, or prompt for the rest of it. Called only if queue_refusal gives NULL. */
    void (*respond)(struct screen *s, struct answer answer);
    struct answer answer;
    enum need needs;
};

static void help_open(struct screen *s);

static void next_question(struct screen *s)
{
    queue_next(&s->queue);
}

static void leave_shell(struct screen *s)
{
    s->hooks->leave(s->hooks->arg);
}

static const struct command commands[] = {
    {'y', RANK_VITAL, "y", "allow, for this command", "allow", .respond = screen_answer,
     .answer = {.result = DECISION_ALLOW}},
    {'s', RANK_COMMON, "s", "allow for this session, in the scope shown", "session",
     .respond = screen_answer, .answer = {.result = DECISION_ALLOW, .remember = REMEMBER_SESSION}},
    {'a', RANK_COMMON, "a", "always allow in this project: choose the rule", "always",
     .respond = prompts_rule, .answer = {.result = DECISION_ALLOW, .remember = REMEMBER_PROJECT}},
    {'n', RANK_VITAL, "n", "deny, for this command", "deny", .respond = screen_answer,
     .answer = {.result = DECISION_DENY}},
    {'m', RANK_HELP_ONLY, "m", "deny with a message to the agent", .respond = prompts_message,
     .answer = {.result = DECISION_DENY}},
    {'d', RANK_HELP_ONLY, "d", "always deny in this project: choose the rule",
     .respond = prompts_rule, .answer = {.result = DECISION_DENY, .remember = REMEMBER_PROJECT}},
    {'k', RANK_HELP_ONLY, "k", "deny and kill the command", .respond = screen_answer,
     .answer = {.result = DECISION_DENY, .kill = true}},
    {'i', RANK_USEFUL, "i", "details: full command, process chain, files", "details",
     .run = details_open},
    {KEYS_TAB, RANK_HELP_ONLY, "Tab", "next question", .run = next_question},
    {'v', RANK_HELP_ONLY, "v", "files changed so far, and their diffs", .run = changes_open,
     .needs = NEEDS_RUN},
    {'t', RANK_HELP_ONLY, "t", "timeline of steps; go back to one", .run = timeline_open,
     .needs = NEEDS_RUN},
    {'r', RANK_HELP_ONLY, "r", "take back the file that the pane shows", .run = written_take_back,
     .needs = NEEDS_RUN},
    {'+', RANK_HELP_ONLY, "+", "share a path with the agent", .run = share_open,
     .needs = NEEDS_RUN},
    {'c', RANK_HELP_ONLY, "c", "copy what the agent asked to copy", .run = requests_copy,
     .needs = NEEDS_PTY},
    {'h', RANK_HELP_ONLY, "h", "decisions so far; forget one", .run = decisions_open,
     .needs = NEEDS_RUN},
    {'p', RANK_HELP_ONLY, "p", "ports: publish one on this machine", .run = ports_open,
     .needs = NEEDS_RUN},
    {'[', RANK_HELP_ONLY, "[", "scrollback", .run = scrollback_open, .needs = NEEDS_PTY},
    {'/', RANK_HELP_ONLY, "/", "search the scrollback", .run = scrollback_open_search,
     .needs = NEEDS_PTY},
    {'u', RANK_HELP_ONLY, "u", "show the last link whole, to copy it", .run = links_open,
     .needs = NEEDS_PTY},
    {'q', RANK_HELP_ONLY, "q", "leave the shell, and hang up on its command", .run = leave_shell,
     .needs = NEEDS_SHELL},
    {'?', RANK_VITAL, "?", "this help", "help", .run = help_open},
    {0},
};

static bool works_here(const struct screen *s, const struct command *command)
{
    if (command->needs == NEEDS_SHELL)
        return s->hooks->leave;
    return command->needs <= (s->work ? NEEDS_RUN : s->runs ? NEEDS_NOTHING : NEEDS_PTY);
}

/* A question that the inbox knows only from the store has no rules to choose from. */
static void start_answer(struct screen *s, const struct command *command)
{
    const char *refusal = queue_refusal(&s->queue);
    if (!refusal && !queue_pinned(&s->queue)->suggestions.count &&
        (command->answer.remember || command->answer.kill))
        refusal = "This run takes only y, n and m from here";
    if (refusal) {
        screen_flash(s, refusal);
        return;
    }
    struct answer answer = command->answer;
    answer.suggestion = queue_pinned(&s->queue)->default_suggestion;
    command->respond(s, answer);
}

void commands_run(struct screen *s, uint32_t key)
{
    const struct command *command = commands;
    while (command->key && command->key != key)
        command++;
    if (!works_here(s, command)) {
        screen_flash(s, command->needs == NEEDS_SHELL ? "That key works in agentsup shell"
                                                      : "That key works on the run's own screen");
    } else if (command->respond) {
        start_answer(s, command);
    } else if (command->run) {
        command->run(s);
    } else if (key == KEYS_ESCAPE) {
        if (!s->view && !s->queue.count)
            written_dismiss(s);
    } else {
        OWNED char *text = xasprintf("No such command; try %s ?", s->prefix_name);
        screen_flash(s, text);
    }
}

char *commands_summary(const struct screen *s, int width)
{
    /* From the widest to the narrowest. */
    static const struct {
        const char *then, *gap;
        int rank;
    } layouts[] = {
        {" then ", "   ", RANK_USEFUL}, {" then ", "  ", RANK_USEFUL},
        {" then ", "  ", RANK_COMMON},  {" then ", "  ", RANK_VITAL},
        {" then", "  ", RANK_VITAL},
    };
    for (size_t i = 0;; i++) {
        OWNED_BUF line = {0};
        buf_printf(&line, "%s%s", s->prefix_name, layouts[i].then);
        for (const struct command *c = commands; c->key; c++)
            if (c->rank >= layouts[i].rank)
                buf_printf(&line, "%s%s %s", c == commands ? " " : layouts[i].gap, c->name,
                           c->brief);
        if (canvas_width(line.data) <= width || i + 1 == COUNT(layouts))
            return buf_take(&line);
    }
}

/* ---- The view that lists the commands ---- */

static int help_top; /* the first line in sight */

static void help_draw(const struct screen *s)
{
    const int indent = (int)strlen(s->prefix_name) + 2;
    OWNED_STRV lines = {0};
    for (const struct command *command = commands; command->key; command++)
        if (works_here(s, command))
            pager_add_field(&lines, indent, command->name, command->help);
    if (!s->runs)
        pager_add_field(&lines, indent, s->prefix_name, "send the prefix itself to the agent");
    OWNED char *title = xasprintf("Keys: %s then", s->prefix_name);
    pager_draw_text(title, &lines, s->rows - 1, &help_top);
}

static void help_key(struct screen *s, uint32_t key)
{
    screen_navigate(s, key, s->rows - 1, &help_top);
}

static const struct view help_view = {"q close  ↑↓ scroll", help_key, .draw = help_draw};

static void help_open(struct screen *s)
{
    help_top = 0;
    screen_toggle(s, &help_view);
}

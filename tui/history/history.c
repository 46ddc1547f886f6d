#include "tui/history/history.h"

#include <stdio.h>

#include "tui/history/draw.h"
#include "tui/tty/viewer.h"
#include "tui/widgets/line_edit.h"

/* Fetch the list around an id, and select it. INT64_MAX means the newest, and 0 the oldest. */
static void load(struct history *h, int64_t id)
{
    struct err e;
    if (!history_list_load(h->list, id, draw_body_rows(), &e))
        h->notice = e;
}

/* Keep the selection, except that one on the newest line moves to whatever is newest now. */
static void reload(struct history *h)
{
    const struct history_item *line = history_list_selection(h->list);
    load(h, line && h->list->at.selected ? line->id : INT64_MAX);
}

static void move(struct history *h, int step)
{
    struct err e;
    if (!history_list_move(h->list, step, draw_body_rows(), &e))
        h->notice = e;
}

static void clear_details(struct history *h)
{
    strv_free(&h->details.fields);
    free(h->details.rule);
    h->details = (struct history_details){0};
    h->scroll = 0;
}

/* Fetch the details of the selected line. A failure becomes the notice. */
static bool describe(struct history *h)
{
    const struct history_hooks *hooks = h->list->hooks;
    const struct history_item *line = history_list_selection(h->list);
    int64_t session = h->list->query.session;
    clear_details(h);
    return line && hooks->describe(hooks->arg, session ? session : line->id, session ? line->id : 0,
                                   &h->details, &h->notice);
}

static void open_session(struct history *h, const struct history_item *session)
{
    h->list = &h->decisions;
    h->decisions.query.session = session->id;
    memcpy(h->decisions.search, h->sessions.search, sizeof h->decisions.search);
    load(h, INT64_MAX);
    /* If the search matched the session itself and none of its decisions, show them all. */
    if (!h->decisions.count && *h->decisions.search) {
        *h->decisions.search = '\0';
        load(h, INT64_MAX);
    }
}

static void enter(struct history *h)
{
    const struct history_item *line = history_list_selection(h->list);
    h->mode = HISTORY_LIST;
    if (line && !h->list->query.session)
        open_session(h, line);
    else if (line)
        h->list->hooks->show_screen(h->list->hooks->arg, line->id, &h->notice);
}

static void back(struct history *h)
{
    if (h->mode != HISTORY_LIST)
        h->mode = HISTORY_LIST;
    else if (h->list->query.session)
        h->list = &h->sessions;
    else
        h->done = true;
}

static void show_details(struct history *h)
{
    if (describe(h))
        h->mode = HISTORY_DETAILS;
}

static void show_steps(struct history *h)
{
    const struct history_item *session = history_list_selection(&h->sessions);
    if (session)
        h->list->hooks->show_steps(h->list->hooks->arg, session->id, &h->notice);
}

static void show_help(struct history *h)
{
    h->mode = HISTORY_HELP;
    h->scroll = 0;
}

static void start_search(struct history *h)
{
    h->mode = HISTORY_SEARCH;
    buf_truncate(&h->typed, 0);
}

static void toggle_commands(struct history *h)
{
    if (!h->list->query.session)
        return;
    h->list->query.commands = !h->list->query.commands;
    reload(h);
}

static void ask_to_forget(struct history *h)
{
    h->mode = HISTORY_LIST;
    if (!describe(h))
        return;
    if (h->details.rule_id)
        h->mode = HISTORY_FORGET;
    else
        err_format(&h->notice, 0, "Only a decision marked * has a rule to forget");
}

static void forget(struct history *h)
{
    if (h->list->hooks->forget(h->list->hooks->arg, h->details.rule_id, &h->notice))
        err_format(&h->notice, 0, "Forgotten");
    h->mode = HISTORY_LIST;
    const struct history_item *line = history_list_selection(h->list);
    load(h, line ? line->id : INT64_MAX);
}

static void navigate(struct history *h, int step)
{
    if (h->mode != HISTORY_LIST)
        h->scroll = MAX(0, MIN(h->scroll + step, PAGER_FAR));
    else if (abs(step) == PAGER_FAR)
        load(h, step < 0 ? INT64_MAX : 0);
    else
        move(h, step);
}

/* The modes in which a key works. */
enum {
    IN_LIST = 1 << HISTORY_LIST,
    IN_DETAILS = 1 << HISTORY_DETAILS,
    IN_FORGET = 1 << HISTORY_FORGET,
    ANYWHERE = ~0,
};

static const struct {
    uint32_t key;
    int modes;
    void (*act)(struct history *h);
} bindings[] = {
    {KEYS_ENTER, IN_LIST | IN_DETAILS, enter},
    {'i', IN_LIST, show_details},
    {'i', IN_DETAILS, back},
    {'t', IN_LIST, show_steps},
    {'/', IN_LIST, start_search},
    {'c', IN_LIST, toggle_commands},
    {'r', IN_LIST, reload},
    {'f', IN_LIST | IN_DETAILS, ask_to_forget},
    {'y', IN_FORGET, forget},
    {'n', IN_FORGET, back},
    {'?', IN_LIST | IN_DETAILS, show_help},
    {'q', ANYWHERE, back},
    {KEYS_ESCAPE, ANYWHERE, back},
};

static void edit_search(struct history *h, uint32_t key)
{
    if (key == KEYS_ENTER) {
        snprintf(h->list->search, sizeof h->list->search, "%s", buf_str(&h->typed));
        h->mode = HISTORY_LIST;
        load(h, INT64_MAX);
    } else if (key == KEYS_ESCAPE) {
        h->mode = HISTORY_LIST;
    } else if (!line_edit(&h->typed, key == (KEYS_CTRL | 'h') ? KEYS_BACKSPACE : key,
                          HISTORY_SEARCH_MAX)) {
        err_format(&h->notice, 0, "A search holds at most 200 bytes");
    }
}

static void run_binding(struct history *h, uint32_t key)
{
    for (size_t i = 0; i < COUNT(bindings); i++) {
        if (bindings[i].key == key && (bindings[i].modes & 1 << h->mode)) {
            bindings[i].act(h);
            return;
        }
    }
}

static void take_key(struct history *h, uint32_t key)
{
    int step = pager_step(key, draw_body_rows());
    h->notice.text[0] = '\0';
    if (key == VIEWER_GONE || key == (KEYS_CTRL | 'c'))
        h->done = true;
    else if (h->mode == HISTORY_SEARCH)
        edit_search(h, key);
    else if (step)
        navigate(h, step);
    else
        run_binding(h, key);
}

bool history_browse(const struct history_hooks *hooks, int64_t session, struct err *e)
{
    struct history h = {.sessions.hooks = hooks, .decisions.hooks = hooks};
    h.list = &h.sessions;
    if (!viewer_open(e))
        return false;
    load(&h, session ? session : INT64_MAX);
    if (session)
        enter(&h);
    while (!h.done) {
        move(&h, 0); /* keeps the selection in sight if the terminal was resized */
        draw_history(&h);
        uint32_t key = viewer_key(-1);
        if (key != VIEWER_REDRAW)
            take_key(&h, key);
    }
    viewer_close();
    history_list_clear(&h.sessions);
    history_list_clear(&h.decisions);
    clear_details(&h);
    buf_free(&h.typed);
    return true;
}

/* The history browser's keys. */
#include <limits.h>
#include <sys/param.h>

#include "tui/history/draw.h"
#include "tui/tty/viewer.h"
#include "util/text.h"

static void notify(struct history *h, const char *text)
{
    free(h->notice);
    h->notice = text ? text_escaped(text) : NULL;
}

static void load(struct history *h, int64_t id)
{
    struct err e;
    if (!history_list_load(h->list, id, history_height(), &e))
        notify(h, e.text);
}

static void reload(struct history *h)
{
    const struct history_line *line = history_list_selection(h->list);
    load(h, line && h->list->selected ? line->id : INT64_MAX);
}

static void move(struct history *h, int step)
{
    struct err e;
    if (!history_list_move(h->list, step, history_height(), &e))
        notify(h, e.text);
}

static void clear_details(struct history *h)
{
    strv_free(&h->details.fields);
    free(h->details.rule);
    h->details = (struct history_details){0};
    h->scroll = 0;
}

static bool describe(struct history *h)
{
    const struct history_line *line = history_list_selection(h->list);
    int64_t session = h->list->session;
    struct err e;
    clear_details(h);
    if (!line)
        return false;
    if (h->hooks->describe(h->hooks->arg, session ? session : line->id, session ? line->id : 0,
                           &h->details, &e))
        return true;
    notify(h, e.text);
    return false;
}

static void open_session(struct history *h, const struct history_line *session)
{
    free(h->heading);
    h->heading = xstrdup(session->narrow);
    h->list = &h->decisions;
    h->decisions.session = session->id;
    memcpy(h->decisions.search, h->sessions.search, sizeof h->decisions.search);
    load(h, INT64_MAX);
    /* The search may have matched the session itself. */
    if (!h->decisions.count && *h->decisions.search) {
        *h->decisions.search = '\0';
        load(h, INT64_MAX);
    }
}

static void enter(struct history *h)
{
    const struct history_line *line = history_list_selection(h->list);
    struct err e;
    h->mode = HISTORY_LIST;
    if (line && !h->list->session)
        open_session(h, line);
    else if (line && !h->hooks->show_screen(h->hooks->arg, line->id, &e))
        notify(h, e.text);
}

static void back(struct history *h)
{
    if (h->mode != HISTORY_LIST)
        h->mode = HISTORY_LIST;
    else if (h->list->session)
        h->list = &h->sessions;
    else
        h->done = true;
}

static void show_details(struct history *h)
{
    if (describe(h))
        h->mode = HISTORY_DETAILS;
}

static void show_help(struct history *h)
{
    h->mode = HISTORY_HELP;
    h->scroll = 0;
}

static void start_search(struct history *h)
{
    h->mode = HISTORY_SEARCH;
    *h->typed = '\0';
}

static void toggle_commands(struct history *h)
{
    if (!h->list->session)
        return;
    h->list->commands = !h->list->commands;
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
        notify(h, "Only a decision marked * has a rule to forget");
}

static void forget(struct history *h)
{
    struct err e;
    notify(h, h->hooks->forget(h->hooks->arg, h->details.rule_id, &e) ? "Forgotten" : e.text);
    h->mode = HISTORY_LIST;
    const struct history_line *line = history_list_selection(h->list);
    load(h, line ? line->id : INT64_MAX);
}

static bool navigate(struct history *h, uint32_t key)
{
    const int far = INT_MAX / 4, page = history_height();
    const struct {
        uint32_t key, letter;
        int step;
    } moves[] = {
        {KEYS_UP, 'k', -1},          {KEYS_DOWN, 'j', 1},    {KEYS_PAGE_UP, 'b', -page},
        {KEYS_PAGE_DOWN, ' ', page}, {KEYS_HOME, 'g', -far}, {KEYS_END, 'G', far},
    };
    for (size_t i = 0; i < COUNT(moves); i++) {
        int step = moves[i].step;
        if (key != moves[i].key && key != moves[i].letter)
            continue;
        if (h->mode != HISTORY_LIST)
            h->scroll = MAX(0, MIN(h->scroll + step, far));
        else if (abs(step) == far)
            load(h, step < 0 ? INT64_MAX : 0);
        else
            move(h, step);
        return true;
    }
    return false;
}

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

static void type_character(struct history *h, uint32_t code)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    size_t length = strlen(h->typed);
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    if (length + more >= HISTORY_SEARCH_MAX) {
        notify(h, "A search holds at most 200 bytes");
        return;
    }
    h->typed[length++] = (char)(leads[more] | code >> 6 * more);
    while (more-- > 0)
        h->typed[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    h->typed[length] = '\0';
}

static void edit_search(struct history *h, uint32_t key)
{
    size_t length = strlen(h->typed);
    if (key == KEYS_ENTER) {
        memcpy(h->list->search, h->typed, sizeof h->typed);
        h->mode = HISTORY_LIST;
        load(h, INT64_MAX);
    } else if (key == KEYS_ESCAPE) {
        h->mode = HISTORY_LIST;
    } else if (key == KEYS_BACKSPACE || key == (KEYS_CTRL | 'h')) {
        while (length > 0 && (h->typed[--length] & 0xc0) == 0x80)
            continue;
        h->typed[length] = '\0';
    } else if (key == (KEYS_CTRL | 'u')) {
        *h->typed = '\0';
    } else if (key >= ' ' && key < KEYS_UP) {
        type_character(h, key);
    }
}

static void take_key(struct history *h, uint32_t key)
{
    notify(h, NULL);
    if (key == VIEWER_GONE || key == (KEYS_CTRL | 'c')) {
        h->done = true;
    } else if (h->mode == HISTORY_SEARCH) {
        edit_search(h, key);
    } else if (!navigate(h, key)) {
        size_t i = 0;
        while (i < COUNT(bindings) &&
               (bindings[i].key != key || !(bindings[i].modes & 1 << h->mode)))
            i++;
        if (i < COUNT(bindings))
            bindings[i].act(h);
    }
}

static void start(struct history *h, int64_t session)
{
    load(h, session ? session : INT64_MAX);
    if (session)
        enter(h);
}

bool history_browse(const struct history_hooks *hooks, int64_t session, struct err *e)
{
    struct history h = {.hooks = hooks, .sessions.hooks = hooks, .decisions.hooks = hooks};
    h.list = &h.sessions;
    if (!viewer_open(e))
        return false;
    for (start(&h, session); !h.done;) {
        move(&h, 0); /* the screen may have a new size */
        history_draw(&h);
        uint32_t key = viewer_key(-1);
        if (key != VIEWER_REDRAW)
            take_key(&h, key);
    }
    viewer_close();
    history_list_clear(&h.sessions);
    history_list_clear(&h.decisions);
    clear_details(&h);
    free(h.heading);
    free(h.notice);
    return true;
}

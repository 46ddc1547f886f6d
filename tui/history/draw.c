#include "tui/history/draw.h"

#include "tui/tty/canvas.h"
#include "util/text.h"

enum {
    WIDE_COLUMNS = 76,
    LABEL_COLUMNS = 10
};

static const char *const help_fields[][2] = {
    {"Enter", "open a session; see the screen at a decision"},
    {"i", "details"},
    {"t", "timeline: steps and their diffs, beside the questions"},
    {"/", "search; nothing typed shows all again"},
    {"f", "forget the rule behind a decision marked *"},
    {"c", "show or hide every command that ran"},
    {"r", "read what has been added"},
    {"↑↓ k j", "move"},
    {"b Space", "page; also PgUp, PgDn"},
    {"g G", "newest, oldest; also Home, End"},
    {"q Esc", "back"},
    {"Ctrl-C", "quit"},
};

int draw_body_rows(void)
{
    return MAX(1, canvas_rows() - 2);
}

static bool is_wide(void)
{
    return canvas_cols() >= WIDE_COLUMNS;
}

static void draw_line(const struct history_item *line, int row, bool selected)
{
    enum style style = selected ? STYLE_BAR : line->stopped ? STYLE_DANGER : STYLE_PLAIN;
    if (selected)
        canvas_fill(row, style, " ");
    canvas_text(row, 0, 1, style, selected ? ">" : "");
    canvas_text(row, 1, 1, style, line->remembered ? "*" : "");
    canvas_text(row, 2, canvas_cols(), style, is_wide() ? line->wide : line->narrow);
}

static void draw_list(const struct history *h)
{
    const struct history_list *list = h->list;
    OWNED char *search = history_list_escape(list->search, HISTORY_SEARCH_MAX);
    OWNED char *title = xasprintf(
        "%s%s%s%s%s", list->query.session ? "Decisions" : "Sessions", *search ? " with " : "",
        search, list->query.session ? list->query.commands ? " and commands: " : ": " : "",
        list->query.session ? history_list_selection(&h->sessions)->narrow : "");
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG, title);
    for (int i = list->at.top; i < MIN(list->count, list->at.top + draw_body_rows()); i++)
        draw_line(&list->lines[i], 1 + i - list->at.top, i == list->at.selected);
    if (list->count)
        return;
    const char *empty = *search                ? "Nothing matches"
                        : !list->query.session ? "Nothing has run yet"
                        : list->query.commands ? "No decisions"
                                               : "No decisions; c shows every command";
    canvas_text(2, 2, canvas_cols(), STYLE_PLAIN, empty);
}

static void add_field(struct strv *lines, const char *label, const char *raw)
{
    OWNED char *text = history_list_escape(raw, HISTORY_FIELD_MAX);
    pager_add_field(lines, LABEL_COLUMNS, label, text);
}

static void add_rule(struct strv *lines, const char *label, const char *rule)
{
    OWNED char *text = xstrdup(rule);
    for (char *rest = text; rest; label = "")
        add_field(lines, label, strsep(&rest, "\n"));
}

/* Draw the help, the details or the rule to forget, as the mode says. */
static void draw_page(struct history *h, const char *title)
{
    OWNED_STRV lines = {0};
    const struct strv *fields = &h->details.fields;
    for (size_t i = 0; h->mode == HISTORY_HELP && i < COUNT(help_fields); i++)
        add_field(&lines, help_fields[i][0], help_fields[i][1]);
    for (size_t i = 0; h->mode == HISTORY_DETAILS && i + 1 < fields->count; i += 2)
        add_field(&lines, fields->items[i], fields->items[i + 1]);
    if (h->mode != HISTORY_HELP)
        add_rule(&lines, h->mode == HISTORY_FORGET ? "Rule" : "f forgets", h->details.rule);
    pager_draw_text(title, &lines, draw_body_rows(), &h->scroll);
}

/* Draw a notice above the bar, on as many rows as it needs. */
static void draw_notice(const char *notice)
{
    OWNED_STRV lines = {0};
    OWNED char *escaped = text_escaped(notice);
    canvas_wrap(&lines, escaped, canvas_cols() - 2);
    int count = MIN((int)lines.count, draw_body_rows());
    for (int i = 0; i < count; i++)
        canvas_bar(canvas_rows() - 1 - count + i, STYLE_ALERT, lines.items[i]);
}

static const char *list_keys(const struct history *h)
{
    if (!h->list->query.session)
        return is_wide() ? "Enter open  t timeline  i details  / search  ? help  q quit"
                         : "Enter open  / search  ? help  q quit";
    return is_wide() ? "Enter screen  t timeline  i details  / search  f forget  ? help  q back"
                     : "Enter screen  i details  ? help  q back";
}

void draw_history(struct history *h)
{
    /* The title and the keys of each mode that shows a page of text. */
    static const char *const pages[][2] = {
        [HISTORY_DETAILS] = {"Details", "q back  ↑↓ scroll"},
        [HISTORY_FORGET] = {"Forget this rule?", "y forget  n keep"},
        [HISTORY_HELP] = {"Keys", "q back  ↑↓ scroll"},
    };
    int bar = canvas_rows() - 1;
    struct term_pos cursor = {.row = bar};
    canvas_begin();
    if (pages[h->mode][0]) {
        draw_page(h, pages[h->mode][0]);
        canvas_bar(bar, STYLE_BAR, pages[h->mode][1]);
    } else if (h->mode == HISTORY_SEARCH) {
        OWNED char *typed = history_list_escape(buf_str(&h->typed), HISTORY_SEARCH_MAX);
        OWNED char *prompt = xasprintf("Search: %s", canvas_tail(typed, canvas_cols() - 11));
        draw_list(h);
        cursor.col = canvas_bar(bar, STYLE_BAR, prompt);
    } else {
        draw_list(h);
        canvas_bar(bar, STYLE_BAR, list_keys(h));
    }
    if (h->notice.text[0])
        draw_notice(h->notice.text);
    canvas_end(h->mode == HISTORY_SEARCH ? &cursor : NULL);
}

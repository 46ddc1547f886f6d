/* Help and details: text that scrolls in the agent's place. */
#include <limits.h>

#include "tui/live/ui.h"

void view_open(struct tui *tui, const struct view *view)
{
    tui->view = view;
    tui->top = 0;
    tui->selecting_until_ms = 0;
    frame_request(tui);
}

void view_navigate(struct tui *tui, uint32_t key, int *position)
{
    const int far = INT_MAX / 4, page = MAX(1, tui->page - 1);
    const struct {
        uint32_t key, letter;
        int step;
    } moves[] = {
        {KEYS_UP, 'k', -1},          {KEYS_DOWN, 'j', 1},    {KEYS_PAGE_UP, 'b', -page},
        {KEYS_PAGE_DOWN, ' ', page}, {KEYS_HOME, 'g', -far}, {KEYS_END, 'G', far},
    };
    for (size_t i = 0; i < COUNT(moves); i++)
        if (key == moves[i].key || key == moves[i].letter)
            *position = MAX(0, MIN(*position + moves[i].step, far));
    if (key == KEYS_ESCAPE || key == 'q' || key == (KEYS_CTRL | 'c'))
        view_open(tui, NULL);
}

static void list_key(struct tui *tui, uint32_t key)
{
    view_navigate(tui, key, &tui->top);
}

static void draw_list(struct tui *tui, int height, const char *title, const struct strv *lines)
{
    int count = (int)lines->count;
    tui->page = MAX(0, height - 1);
    tui->top = MAX(0, MIN(tui->top, count - tui->page));
    int shown = MIN(tui->page, count - tui->top);
    OWNED char *heading =
        shown < count ? xasprintf("%s (%d-%d of %d)", title, tui->top + 1, tui->top + shown, count)
                      : xstrdup(title);
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG, heading);
    for (int i = 0; lines->items && i < shown; i++)
        canvas_text(i + 1, 1, canvas_cols(), STYLE_PLAIN, lines->items[tui->top + i]);
}

/* A label, and raw text wrapped beside it. */
static void add_field(struct strv *lines, int indent, const char *label, const char *raw)
{
    if (!raw || !*raw)
        return;
    OWNED char *text = text_escaped(raw);
    OWNED_STRV wrapped = {0};
    canvas_wrap(&wrapped, text, canvas_cols() - indent - 1);
    for (size_t i = 0; i < wrapped.count; i++)
        strv_add_owned(lines, xasprintf("%-*s%s", indent, i ? "" : label, wrapped.items[i]));
}

static void draw_help(struct tui *tui, int height)
{
    const int indent = (int)strlen(tui->prefix_name) + 2;
    OWNED_STRV lines = {0};
    for (size_t i = 0; i < command_count; i++)
        add_field(&lines, indent, commands[i].name, commands[i].help);
    add_field(&lines, indent, tui->prefix_name, "send the prefix itself to the agent");
    OWNED char *title = xasprintf("Keys: %s then", tui->prefix_name);
    draw_list(tui, height, title, &lines);
}

const struct view view_help = {"q close  ↑↓ scroll", draw_help, list_key};

static void add_details(struct strv *lines, const struct question *question)
{
    const int indent = 10;
    const struct subject *subject = &question->subject;
    OWNED char *command = text_command(&subject->argv);
    OWNED char *chain = pane_chain(question);
    const char *const fields[][2] = {
        {"What", question->wording.summary},
        {"At stake", question->wording.at_risk},
        {"Target", subject->target},
        {"Command", command},
        {"Folder", subject->cwd},
        {"Chain", chain},
        {"Rule", subject->rule},
    };
    for (size_t i = 0; i < COUNT(fields); i++)
        add_field(lines, indent, fields[i][0], fields[i][1]);
    for (size_t i = 0; i < subject->scope.count; i++)
        add_field(lines, indent, i ? "" : "Covers", subject->scope.items[i]);
    if (question->default_suggestion < question->suggestions.count) {
        OWNED char *rules = xstrdup(question->suggestions.items[question->default_suggestion]);
        for (char *rest = rules, *label = "s covers"; rest; label = "")
            add_field(lines, indent, label, strsep(&rest, "\n"));
    }
    for (size_t i = 0; i < question->wording.details.count; i++)
        add_field(lines, 0, "", question->wording.details.items[i]);
}

static void draw_details(struct tui *tui, int height)
{
    const struct question *question = queue_current(&tui->queue);
    OWNED_STRV lines = {0};
    if (question)
        add_details(&lines, question);
    draw_list(tui, height, "Details", &lines);
}

const struct view view_details = {"q close  ↑↓ scroll", draw_details, list_key};

/* tui/live/views/details.c - the view that shows all of the current question, with nothing cut. */
#include "tui/live/views/views.h"

enum {
    LABEL_COLS = 10
};

static int top; /* the first line in sight */

static void add_field(struct strv *lines, int indent, const char *label, const char *text)
{
    if (text && *text)
        pager_add_field(lines, indent, label, text);
}

static void add_question(struct strv *lines, const struct question *question)
{
    const struct subject *subject = &question->subject;
    OWNED char *command = text_command(&subject->argv);
    OWNED char *chain = pane_chain(question);
    add_field(lines, LABEL_COLS, "What", question->wording.summary);
    add_field(lines, LABEL_COLS, "At stake", question->wording.at_risk);
    add_field(lines, LABEL_COLS, "Target", subject->target);
    add_field(lines, LABEL_COLS, "Command", command);
    add_field(lines, LABEL_COLS, "Folder", subject->cwd);
    add_field(lines, LABEL_COLS, "Chain", chain);
    add_field(lines, LABEL_COLS, "Rule", subject->rule);
    for (size_t i = 0; i < subject->scope.count; i++)
        add_field(lines, LABEL_COLS, i ? "" : "Covers", subject->scope.items[i]);
    if (question->default_suggestion < question->suggestions.count) {
        OWNED char *rules = xstrdup(question->suggestions.items[question->default_suggestion]);
        for (char *rest = rules, *label = "s covers"; rest; label = "")
            add_field(lines, LABEL_COLS, label, strsep(&rest, "\n"));
    }
    for (size_t i = 0; i < question->wording.details.count; i++)
        add_field(lines, 0, "", question->wording.details.items[i]);
}

static void draw(const struct screen *s)
{
    const struct question *question = queue_current(&s->queue);
    OWNED_STRV lines = {0};
    if (question)
        add_question(&lines, question);
    pager_draw_text("Details", &lines, s->rows - 1, &top);
}

static void take_key(struct screen *s, uint32_t key)
{
    screen_navigate(s, key, s->rows - 1, &top);
}

static const struct view view = {"q close  ↑↓ scroll", take_key, .draw = draw,
                                 .closes_with_question = true};

void details_open(struct screen *s)
{
    if (!s->queue.count) {
        screen_flash(s, "No question is waiting");
        return;
    }
    top = 0;
    screen_toggle(s, &view);
}

/* tui/live/views/details.c - the view that shows all of the current question, with nothing cut. */
#include "tui/live/views/views.h"
#include "tui/widgets/diff_view.h"

enum {
    LABEL_COLS = 10
};

static int top; /* the first line in sight */

/* The lines are rows as diff_rows_add makes them. */
static void add_field(struct strv *lines, int indent, const char *label, const char *text)
{
    OWNED_STRV plain = {0};
    if (text && *text)
        pager_add_field(&plain, indent, label, text);
    for (size_t i = 0; i < plain.count; i++)
        strv_add_owned(lines, xasprintf(" %s", plain.items[i]));
}

static void add_question(struct strv *lines, const struct question *question)
{
    const struct subject *subject = &question->subject;
    OWNED char *command = text_command(&subject->argv);
    OWNED char *chain = pane_chain(question);
    add_field(lines, LABEL_COLS, "What", question->wording.summary);
    add_field(lines, LABEL_COLS, "At stake", question->wording.at_risk);
    if (question->diff) {
        diff_rows_add(lines, question->diff);
        strv_add(lines, " ");
    }
    add_field(lines, LABEL_COLS, "Target", subject->target);
    if (question->command && !streq(question->command, command))
        add_field(lines, LABEL_COLS, "Part of", question->command);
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
    diff_rows_draw("Details", &lines, s->rows - 1, &top);
}

static void take_key(struct screen *s, uint32_t key)
{
    screen_navigate(s, key, s->rows - 1, &top);
}

static const struct view view = {"q close  ↑↓ scroll", take_key, .draw = draw,
                                 .closes_with_question = true};

void details_open(struct screen *s)
{
    if (!queue_current(&s->queue)) {
        if (!written_open(s))
            screen_flash(s, "No question is waiting");
        return;
    }
    top = 0;
    screen_toggle(s, &view);
}

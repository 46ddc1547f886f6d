/* tui/live/views/diff.c - the view of a diff: of a file, of a step, or of all. */
#include "tui/live/views/views.h"
#include "tui/widgets/diff_view.h"

static struct {
    struct diff_view widget;
    char *title;
    const struct view *back; /* the view that it was opened from, or NULL */
} diff;

static void draw(const struct screen *s)
{
    diff_view_draw(&diff.widget, diff.title, s->rows - 1);
}

static void take_key(struct screen *s, uint32_t key)
{
    const struct view *back = diff.back;
    screen_navigate(s, key, s->rows - 1, &diff.widget.top);
    if (!s->view)
        screen_show(s, back);
}

static void closed(struct screen *s)
{
    (void)s;
    diff_view_set(&diff.widget, NULL);
    free(TAKE(diff.title));
}

static const struct view view = {"q back  ↑↓ scroll  Space page", take_key, .draw = draw,
                                 .closed = closed};

void diff_set(const char *text)
{
    if (diff.title)
        diff_view_set(&diff.widget, text);
}

void diff_open(struct screen *s, const char *title, const struct change_choice *choice,
               const char *text)
{
    const struct view *back = s->view && s->view->draw && !s->view->closed ? s->view : NULL;
    screen_show(s, NULL);
    diff.back = back;
    diff.title = xstrdup(title);
    diff_set(text ? text : DIFF_REMARK "Comparing…\n");
    screen_show(s, &view);
    s->flash_until_ms = 0;
    if (!text)
        s->work->compare(s->work->arg, choice);
}

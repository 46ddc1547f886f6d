/* tui/live/views/going_back.c - the view that takes files back to an earlier step.
 * Promises: the agent is held from when it opens until it closes, and nothing is changed before the
 *           plan has been drawn and the person has typed y. */
#include "tui/live/views/views.h"
#include "tui/widgets/diff_view.h"

static struct {
    struct change_choice choice;
    char *path; /* that the choice points to */
    char *title;
    struct diff_view text;
    bool has_work, drawn, done;
    char *for_agent; /* once it is done; or NULL */
} back;

static struct view view;

static void ask_for_plan(struct screen *s)
{
    back.has_work = back.drawn = false;
    diff_view_set(&back.text, DIFF_REMARK "Planning…\n");
    s->work->plan(s->work->arg, &back.choice);
}

void going_back_set_plan(const char *text, bool has_work)
{
    if (!back.title || back.done)
        return;
    diff_view_set(&back.text, text);
    back.has_work = has_work;
    back.drawn = false;
}

static void draw(const struct screen *s)
{
    diff_view_draw(&back.text, back.title, s->rows - 1);
    back.drawn = true;
}

static void carry_out(struct screen *s)
{
    OWNED char *result = s->work->go_back(s->work->arg, &back.choice, &back.for_agent);
    OWNED char *text = xasprintf("%s%s%s\n", result,
                                 back.for_agent ? DIFF_HEADING "For the agent\n" DIFF_REMARK : "",
                                 back.for_agent ? back.for_agent : "");
    back.done = true;
    free(back.title);
    back.title = xstrdup(back.for_agent
                             ? "Gone back. The timeline has this as a step, so it can be undone too"
                             : "Nothing was changed");
    diff_view_set(&back.text, text);
    view.hint = back.for_agent ? "Enter type that line for the agent  q close" : "q close";
}

static void take_key(struct screen *s, uint32_t key)
{
    if (back.done && key == KEYS_ENTER && back.for_agent) {
        screen_paste(s, back.for_agent, strlen(back.for_agent));
        screen_show(s, NULL);
    } else if (!back.done && key == 'y' && back.has_work && back.drawn) {
        carry_out(s);
    } else if (!back.done && (key == 'f' || key == 'g')) {
        back.choice.force ^= key == 'f';
        back.choice.git ^= key == 'g';
        ask_for_plan(s);
    } else {
        screen_navigate(s, key == 'n' ? 'q' : key, s->rows - 1, &back.text.top);
    }
}

static void closed(struct screen *s)
{
    s->work->hold(s->work->arg, false);
    diff_view_set(&back.text, NULL);
    free(back.path);
    free(back.title);
    free(back.for_agent);
    memset(&back, 0, sizeof back);
}

static struct view view = {.key = take_key, .draw = draw, .closed = closed};

void going_back_open(struct screen *s, const struct change_choice *choice)
{
    screen_show(s, NULL);
    back.choice = *choice;
    back.choice.path = back.path = xstrdup(choice->path);
    OWNED char *what =
        choice->path ? pager_path(choice->path, s->workspace) : xstrdup("the workspace");
    OWNED char *when = choice->step     ? xasprintf("just after step %u", choice->step)
                       : choice->ticket ? xstrdup("before you allowed that")
                                        : xstrdup("the start");
    back.title = xasprintf("Take %s back to %s?", what, when);
    view.hint = "The agent is held.  y go back  n cancel  f force  g git too";
    screen_show(s, &view);
    s->flash_until_ms = 0;
    s->work->hold(s->work->arg, true);
    ask_for_plan(s);
}

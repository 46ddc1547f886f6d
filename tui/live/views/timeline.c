/* tui/live/views/timeline.c - the view of the run's steps, from which the person can go back. */
#include "tui/widgets/timeline.h"

#include "tui/live/views/views.h"

static struct {
    struct timeline widget;
    struct moments moments, running;
    bool stale; /* the widget's rows are to be built anew before they are used */
    bool moved; /* the person has chosen a row, so the selection no longer follows the last step */
} timeline;

void timeline_refresh(void)
{
    timeline.stale = true;
}

void timeline_note(struct moment moment)
{
    moment.time_ms = clock_wall_ms();
    moments_add(&timeline.moments, moment);
    timeline_refresh();
}

void timeline_note_answer(uint64_t ticket, enum decision_result result)
{
    for (size_t i = 0; result != DECISION_WITHDRAWN && i < timeline.moments.count; i++)
        if (timeline.moments.items[i].ticket == ticket &&
            timeline.moments.items[i].kind == MOMENT_ASKED)
            timeline.moments.items[i].kind =
                result == DECISION_ALLOW ? MOMENT_ALLOWED : MOMENT_DENIED;
}

void timeline_set_running(const struct moments *running)
{
    moments_free(&timeline.running);
    for (size_t i = 0; i < running->count; i++)
        moments_add(&timeline.running, running->items[i]);
    timeline_refresh();
}

void timeline_clear(void)
{
    timeline_free(&timeline.widget);
    moments_free(&timeline.moments);
    moments_free(&timeline.running);
}

static struct timeline *widget(void)
{
    const struct changes *changes = changes_get();
    if (timeline.stale)
        timeline_build(&timeline.widget, changes ? &changes->steps : &(struct steps){0},
                       &timeline.moments, &timeline.running);
    if (timeline.stale && !timeline.moved)
        timeline_select_last_step(&timeline.widget);
    timeline.stale = false;
    return &timeline.widget;
}

static void draw(const struct screen *s)
{
    timeline_draw(widget(), s->rows - 1);
}

static void take_key(struct screen *s, uint32_t key)
{
    struct change_choice choice;
    bool chosen = timeline_choice(widget(), &choice);
    timeline.moved = true;
    if (key != KEYS_ENTER && key != 'r') {
        screen_navigate(s, key, s->rows - 1, &timeline.widget.list.selected);
    } else if (!chosen) {
        screen_flash(s, "Choose a numbered step, or one of its files");
    } else if (key == 'r') {
        going_back_open(s, &choice);
    } else {
        OWNED char *title = timeline_title(&timeline.widget);
        diff_open(s, title, &choice, NULL);
    }
}

static const struct view view = {"q close  ↑↓ select  Enter diff  r go back to here", take_key,
                                 .draw = draw};

void timeline_open(struct screen *s)
{
    timeline.widget.workspace = s->workspace;
    timeline.moved = false;
    timeline_refresh();
    screen_toggle(s, &view);
    s->flash_until_ms = 0;
    if (s->view)
        s->work->list_changes(s->work->arg);
}

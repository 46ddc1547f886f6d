#include "tui/widgets/timeline.h"

#include <stdio.h>

#include "tui/tty/canvas.h"

enum {
    FILES_LISTED = 5,
    STEPS_SEARCHED = 4, /* after a question, for the one that it allowed */
    NUMBER_COLS = 6,
    CLOCK_COLS = 10,
    NARROW_COLS = 60 /* below this there is no room for the time */
};

static void add_row(struct timeline *timeline, struct timeline_row row)
{
    if ((timeline->count & (timeline->count - 1)) == 0) /* full at each power of two */
        timeline->rows = xreallocarray(timeline->rows, (size_t)timeline->count * 2 + 1, sizeof row);
    timeline->rows[timeline->count++] = row;
}

static bool has_ticket(const struct step *step, uint64_t ticket)
{
    for (size_t i = 0; ticket && i < COUNT(step->tickets); i++)
        if (step->tickets[i] == ticket)
            return true;
    return false;
}

/* A question comes before the first change that it allows, but is listed under that step. */
static const struct step *find_step_of(const struct moment *moment, const struct steps *steps,
                                       size_t next)
{
    for (size_t i = next; i < steps->count && i < next + STEPS_SEARCHED; i++)
        if (has_ticket(&steps->items[i], moment->ticket))
            return &steps->items[i];
    return NULL;
}

static void add_files(struct timeline *timeline, const struct step *step)
{
    size_t count = step->files.count, listed = count > FILES_LISTED ? FILES_LISTED - 1 : count;
    for (size_t i = 0; i < listed; i++)
        add_row(timeline, (struct timeline_row){step, .path = step->files.items[i]});
    if (listed < count)
        add_row(timeline, (struct timeline_row){step, .more = count - listed});
}

void timeline_build(struct timeline *timeline, const struct steps *steps,
                    const struct moments *moments, const struct moments *running)
{
    OWNED struct timeline_row *put_off = xcalloc(moments->count + 1, sizeof *put_off);
    size_t put_off_count = 0;
    timeline->count = 0;
    timeline->numbered = 0;
    add_row(timeline, (struct timeline_row){0});
    for (size_t next = 0, at = 0; next <= steps->count; next++) {
        const struct step *step = next < steps->count ? &steps->items[next] : NULL;
        for (; at < moments->count && (!step || moments->items[at].time_ms <= step->time_ms);
             at++) {
            struct timeline_row row = {find_step_of(&moments->items[at], steps, next),
                                       .moment = &moments->items[at]};
            const struct moment *above = timeline->rows[timeline->count - 1].moment;
            /* Of several Enters with nothing between, as in the agent's menus, the last will do. */
            timeline->count -=
                above && above->kind == MOMENT_ENTER && row.moment->kind == MOMENT_ENTER;
            if (row.step)
                put_off[put_off_count++] = row;
            else
                add_row(timeline, row);
        }
        if (!step)
            break;
        timeline->numbered += step->number > 0;
        add_row(timeline, (struct timeline_row){.step = step});
        size_t kept = 0;
        for (size_t i = 0; i < put_off_count; i++) {
            if (put_off[i].step == step)
                add_row(timeline, put_off[i]);
            else
                put_off[kept++] = put_off[i];
        }
        put_off_count = kept;
        add_files(timeline, step);
    }
    for (size_t i = 0; i < running->count; i++)
        add_row(timeline, (struct timeline_row){.moment = &running->items[i]});
}

static bool is_heading(const struct timeline_row *row)
{
    return row->step && !row->path && !row->more && !row->moment;
}

void timeline_select_last_step(struct timeline *timeline)
{
    int at = MAX(0, timeline->count - 1);
    while (at > 0 && !(is_heading(&timeline->rows[at]) && timeline->rows[at].step->number))
        at--;
    timeline->list = (struct pager_list){.top = PAGER_FAR, .selected = at};
}

/* A command of several lines is shown as one. */
static char *one_line(const char *command)
{
    OWNED_BUF line = {0};
    OWNED char *copy = xstrdup(command);
    for (char *rest = copy; rest;) {
        text_add_escaped(&line, strsep(&rest, "\n"));
        buf_puts(&line, rest && *rest ? " ↵ " : "");
    }
    return buf_take(&line);
}

static void draw_moment(const struct timeline_row *row, int y, int col, bool selected)
{
    static const struct {
        const char *word;
        enum style style;
    } kinds[] = {
        [MOMENT_ENTER] = {"── you pressed Enter ──", STYLE_ACCENT},
        [MOMENT_ASKED] = {"asked", STYLE_STRONG},
        [MOMENT_ALLOWED] = {"allowed", STYLE_ADDED},
        [MOMENT_DENIED] = {"denied", STYLE_REMOVED},
        [MOMENT_RUNNING] = {"running", STYLE_ACCENT},
    };
    const struct moment *moment = row->moment;
    OWNED char *text = one_line(moment->text ? moment->text : "");
    col = canvas_text(y, col + (row->step ? 2 : 0), canvas_cols(),
                      selected ? STYLE_BAR : kinds[moment->kind].style, kinds[moment->kind].word);
    canvas_text(y, col + 2, canvas_cols(), selected ? STYLE_BAR : STYLE_PLAIN, text);
}

static void draw_row(const struct timeline *timeline, const struct timeline_row *row, int y,
                     bool selected)
{
    int cols = canvas_cols(), col = NUMBER_COLS + (cols >= NARROW_COLS ? CLOCK_COLS : 0);
    enum style faint = selected ? STYLE_BAR : STYLE_FAINT,
               plain = selected ? STYLE_BAR : STYLE_PLAIN,
               strong = selected ? STYLE_BAR : STYLE_STRONG;
    const struct step *step = row->step;
    int64_t time_ms = is_heading(row)        ? step->time_ms
                      : row->moment && !step ? row->moment->time_ms
                                             : 0;
    char text[40];
    if (selected)
        canvas_fill(y, STYLE_BAR, " ");
    if (time_ms && cols >= NARROW_COLS)
        canvas_text(y, NUMBER_COLS, CLOCK_COLS, faint, pager_clock(time_ms).text);
    if (row->moment) {
        draw_moment(row, y, col, selected);
    } else if (row->path) {
        OWNED char *name = pager_path(row->path, timeline->workspace);
        canvas_text(y, col + 2, cols, plain, name);
    } else if (row->more) {
        (void)snprintf(text, sizeof text, "and %zu more files", row->more);
        canvas_text(y, col + 2, cols, faint, text);
    } else {
        OWNED char *command = one_line(step ? step->command : "the start");
        (void)snprintf(text, sizeof text, "%*u", NUMBER_COLS - 2, step ? step->number : 0);
        canvas_text(y, 0, NUMBER_COLS, strong, !step || step->number ? text : " git");
        canvas_text(y, col, cols, step && step->number ? strong : plain, command);
    }
}

void timeline_draw(struct timeline *timeline, int page)
{
    struct pager_list *list = &timeline->list;
    OWNED char *title =
        xasprintf("Timeline: %u step%s", timeline->numbered, timeline->numbered == 1 ? "" : "s");
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG, title);
    list->top = MAX(0, MIN(list->top, timeline->count - page));
    pager_clamp(list, timeline->count, page);
    for (int i = list->top; i < MIN(timeline->count, list->top + page); i++)
        draw_row(timeline, &timeline->rows[i], 1 + i - list->top, i == list->selected);
}

bool timeline_choice(struct timeline *timeline, struct change_choice *choice)
{
    timeline->list.selected = MAX(0, MIN(timeline->list.selected, timeline->count - 1));
    const struct timeline_row *row = &timeline->rows[timeline->list.selected];
    *choice = (struct change_choice){row->step ? row->step->number : 0, .path = row->path};
    return row->step ? row->step->number > 0 : !row->moment;
}

char *timeline_title(const struct timeline *timeline)
{
    const struct step *step = timeline->rows[timeline->list.selected].step;
    OWNED char *command = one_line(step ? step->command : "");
    return step ? xasprintf("Step %u: %s", step->number, command) : xstrdup("All changes");
}

void timeline_free(struct timeline *timeline)
{
    free(TAKE(timeline->rows));
    timeline->count = 0;
}

/* tui/live/views/decisions.c - the view of this session's decisions, from which a remembered rule
 * can be forgotten. */
#include "tui/live/views/views.h"

static struct {
    struct recent_decision *items; /* newest first, escaped; NULL until the list has arrived */
    int count;
    struct pager_list list;
} decisions;

static void clear(void)
{
    for (int i = 0; i < decisions.count; i++) {
        free(decisions.items[i].target);
        free(decisions.items[i].rule);
    }
    free(TAKE(decisions.items));
    decisions.count = 0;
}

void decisions_set(const struct recent_decision *list, size_t count)
{
    clear();
    decisions.items = xcalloc(count + 1, sizeof *list);
    decisions.count = (int)count;
    for (size_t i = 0; i < count; i++) {
        struct recent_decision *d = &decisions.items[count - 1 - i];
        *d = list[i];
        d->target = text_escaped(d->target ? d->target : "");
        d->rule = text_escaped(d->rule ? d->rule : "");
    }
}

/* The list leaves one row for the title and one for the selected decision's rule. */
static int page_rows(const struct screen *s)
{
    return s->rows - 2;
}

static const struct recent_decision *selection(const struct screen *s)
{
    pager_clamp(&decisions.list, decisions.count, page_rows(s));
    return decisions.count ? &decisions.items[decisions.list.selected] : NULL;
}

static void describe(int index, struct buf *line)
{
    const struct recent_decision *d = &decisions.items[index];
    buf_printf(line, "%c %-5s %-7s ", d->rule_id ? '*' : ' ', decision_result_names[d->result],
               kind_name(d->kind));
    if (canvas_cols() >= 70)
        buf_printf(line, "%s  %-11s ", pager_clock(d->time_ms).text, decider_names[d->by]);
    buf_puts(line, d->target);
}

static void draw(const struct screen *s)
{
    const struct recent_decision *selected = selection(s);
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG,
                selected || !decisions.items ? "Decisions (* remembered)" : "No decisions yet");
    pager_draw_list(&decisions.list, decisions.count, page_rows(s), describe);
    if (selected && selected->rule_id && page_rows(s) > 0) {
        OWNED char *text = xasprintf("f forgets: %s", selected->rule);
        canvas_text(s->rows - 1, 1, canvas_cols(), STYLE_STRONG, text);
    }
}

static void take_key(struct screen *s, uint32_t key)
{
    const struct recent_decision *selected = selection(s);
    if (key != 'f') {
        screen_navigate(s, key, page_rows(s), &decisions.list.selected);
    } else if (selected && selected->rule_id) {
        s->hooks->forget(s->hooks->arg, selected->rule_id);
        s->hooks->list_decisions(s->hooks->arg);
    } else {
        screen_flash(s, "That decision remembered nothing");
    }
}

static const struct view view = {"q close  ↑↓ select  f forget", take_key, .draw = draw};

void decisions_open(struct screen *s)
{
    clear();
    decisions.list = (struct pager_list){0};
    screen_toggle(s, &view);
    if (s->view)
        s->hooks->list_decisions(s->hooks->arg);
}

/* The list of decisions so far, from which a remembered rule can be forgotten. */
#include "tui/live/ui.h"

void decisions_clear(struct tui *tui)
{
    for (size_t i = 0; i < tui->decision_count; i++) {
        free(tui->decisions[i].target);
        free(tui->decisions[i].rule);
    }
    free(TAKE(tui->decisions));
    tui->decision_count = 0;
    tui->decisions_known = false;
}

void tui_show_decisions(struct tui *tui, const struct tui_decision *decisions, size_t count)
{
    decisions_clear(tui);
    tui->decisions = xcalloc(count + 1, sizeof *decisions);
    for (size_t i = 0; i < count; i++) {
        tui->decisions[i] = decisions[i];
        tui->decisions[i].target = text_escaped(decisions[i].target ? decisions[i].target : "");
        tui->decisions[i].rule = text_escaped(decisions[i].rule ? decisions[i].rule : "");
    }
    tui->decision_count = count;
    tui->decisions_known = true;
    frame_request(tui);
}

static const struct tui_decision *selection(struct tui *tui)
{
    tui->selected = MAX(0, MIN(tui->selected, (int)tui->decision_count - 1));
    return tui->decision_count ? &tui->decisions[tui->selected] : NULL;
}

static void draw_decision(const struct tui_decision *d, int row, bool selected)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "%c %-5s %-7s ", d->rule_id ? '*' : ' ', decision_result_name(d->result),
               kind_name(d->kind));
    if (canvas_cols() >= 70) {
        char clock[16] = "";
        struct tm parts;
        if (localtime_r(&(time_t){d->time_ms / 1000}, &parts))
            strftime(clock, sizeof clock, "%H:%M:%S", &parts);
        buf_printf(&line, "%s  %-11s ", clock, decider_name(d->by));
    }
    buf_puts(&line, d->target);
    if (selected)
        canvas_fill(row, STYLE_BAR, " ");
    canvas_text(row, 1, canvas_cols(), selected ? STYLE_BAR : STYLE_PLAIN, buf_str(&line));
}

static void draw_decisions(struct tui *tui, int height)
{
    const struct tui_decision *chosen = selection(tui);
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG,
                chosen || !tui->decisions_known ? "Decisions (* remembered)" : "No decisions yet");
    tui->page = height - 2;
    if (!chosen || tui->page < 1)
        return;
    tui->top = MAX(MIN(tui->top, tui->selected), tui->selected - tui->page + 1);
    for (int i = tui->top; i < MIN(tui->top + tui->page, (int)tui->decision_count); i++)
        draw_decision(&tui->decisions[i], 1 + i - tui->top, i == tui->selected);
    if (chosen->rule_id) {
        OWNED char *text = xasprintf("f forgets: %s", chosen->rule);
        canvas_text(height - 1, 1, canvas_cols(), STYLE_STRONG, text);
    }
}

static void decisions_key(struct tui *tui, uint32_t key)
{
    const struct tui_decision *chosen = selection(tui);
    if (key != 'f')
        view_navigate(tui, key, &tui->selected);
    else if (chosen && chosen->rule_id)
        tui->hooks.forget(tui->hooks.arg, chosen->rule_id);
    else
        frame_flash(tui, "That decision remembered nothing");
}

const struct view view_decisions = {"q close  ↑↓ select  f forget", draw_decisions, decisions_key};

/* tui/term/sequences.c - the filter in front of libvterm: an allow-list of every control character
 * and escape sequence that has an effect.
 * Promises: libvterm gets none of the program's bytes, only sequences that are written anew from
 *           bounded numbers. Whatever is not listed here is dropped.
 *
 * The filter exists because libvterm runs in the supervisor and is not safe on hostile input. In
 * versions 0.1.4 and 0.3.3:
 * - It segfaults on a CSI with 17 or more parameters, on REP of a wide character up to the margin,
 *   and on a wide character in a screen of one column. It hangs on REP before any text.
 * - It makes memory errors on C1 controls sent as UTF-8, on restoring a saved cursor after the
 *   screen shrank, and on shrinking to above a scroll region.
 * - It reports a length of SIZE_MAX for an OSC that is split inside its terminator. 0.1.4 overflows
 *   its stack on 4 MB in one write, and 0.3.3 aborts on reflowing a long line.
 * It also drops or misreads much that agents send, such as faint text, colours written with colons,
 * CSI s and CSI u, and UTF-8 that is split between writes. */
#include <stdio.h>

#include "tui/term/state.h"
#include "util/text.h"

/* A parameter that is a count or a position: at least 1, and at most the size of the largest
 * screen. */
static int count_param(const struct term *t, int index)
{
    return MIN(parser_param(&t->parser, index, 1), TERM_MAX_SIZE);
}

static void pass_count(struct term *t)
{
    adapter_send(t, "\033[%d%c", count_param(t, 0), (char)t->parser.code);
}

static void move_to(struct term *t)
{
    adapter_send(t, "\033[%d;%dH", count_param(t, 0), count_param(t, 1));
}

/* CUU, CUD, CNL and CPL. The cursor must stop at a margin of the scroll region, which libvterm does
 * only in origin mode. */
static void move_vertically(struct term *t)
{
    if (!t->top_margin && !t->bottom_margin) {
        pass_count(t);
        return;
    }
    struct term_pos pos = term_cursor(t);
    uint32_t code = t->parser.code;
    int last = term_rows(t) - 1, bottom = last - t->bottom_margin;
    if (code == 'A' || code == 'F')
        pos.row = MAX(pos.row - count_param(t, 0), pos.row >= t->top_margin ? t->top_margin : 0);
    else
        pos.row = MIN(pos.row + count_param(t, 0), pos.row <= bottom ? bottom : last);
    if (code == 'E' || code == 'F')
        pos.col = 0;
    adapter_move(t, pos);
}

/* After a character fills a row, the cursor stays on it until the next one wraps. As in tmux, an
 * erase from the cursor then leaves that character alone. */
static void erase_after_full_row(struct term *t)
{
    const struct grid *g = &t->screen->grid;
    int row = term_cursor(t).row;
    g->row[row]->wrapped = false;
    while (t->parser.code == 'J' && ++row < g->rows)
        row_erase(g->row[row], 0, g->cols, t->pen.bg);
}

/* ED and EL. CSI 3 J clears the scrollback. */
static void erase(struct term *t)
{
    int which = parser_param(&t->parser, 0, 0);
    if (which == 0 && adapter_wrap_pending(t)) {
        erase_after_full_row(t);
    } else if (which < 3) {
        adapter_send(t, "\033[%d%c", which, (char)t->parser.code);
    } else if (which == 3 && t->parser.code == 'J') {
        adapter_flush(t);
        ring_clear(&t->history);
    }
}

static void note_tab(struct term *t, int col, bool set)
{
    t->tab_toggled[col] = set != (col % TAB_WIDTH == 0);
}

static void set_tab(struct term *t)
{
    note_tab(t, term_cursor(t).col, true);
    adapter_send(t, "\033H");
}

static void clear_tabs(struct term *t)
{
    int which = parser_param(&t->parser, 0, 0);
    if (which != 0 && which != 3)
        return;
    note_tab(t, term_cursor(t).col, false);
    for (int col = 0; which == 3 && col < term_cols(t); col++)
        note_tab(t, col, false);
    adapter_send(t, "\033[%dg", which);
}

static void delete_lines(struct term *t)
{
    adapter_flush(t);
    t->deleting_lines = true;
    pass_count(t);
    adapter_flush(t);
    t->deleting_lines = false;
}

static void repeat(struct term *t)
{
    for (int left = count_param(t, 0); t->last_code && left > 0; left--)
        term_print(t, t->last_code);
}

static void set_margins(struct term *t)
{
    int top = parser_param(&t->parser, 0, 1);
    int bottom = MIN(parser_param(&t->parser, 1, term_rows(t)), term_rows(t));
    if (top >= bottom)
        return;
    t->top_margin = top - 1;
    t->bottom_margin = term_rows(t) - bottom;
    adapter_send(t, "\033[%d;%dr\033[H", top, bottom);
}

static void set_ansi_modes(struct term *t)
{
    for (int i = 0; i < t->parser.count; i++) {
        int mode = t->parser.params[i];
        if (mode != 4 && mode != 20)
            continue;
        *(mode == 4 ? &t->insert : &t->newline) = t->parser.code == 'h';
        adapter_send(t, "\033[%d%c", mode, (char)t->parser.code);
    }
}

static void set_pen(struct term *t)
{
    uint32_t old_bg = t->pen.bg;
    pen_apply(&t->pen, &t->parser);
    uint32_t new_bg = t->pen.bg;
    if (new_bg != old_bg) { /* queued erases and scrolls must use the old background */
        t->pen.bg = old_bg;
        adapter_flush(t);
        t->pen.bg = new_bg;
    }
}

static void set_cursor_shape(struct term *t)
{
    int shape = parser_param(&t->parser, 0, 0);
    if (shape <= 6)
        t->modes.cursor_shape = shape;
}

static void set_modify_other_keys(struct term *t)
{
    if (parser_param(&t->parser, 0, 4) == 4)
        t->modes.modify_other_keys = MIN(parser_param(&t->parser, 1, 0), 2);
}

static void report_status(struct term *t)
{
    int which = parser_param(&t->parser, 0, 0);
    if (which == 5 && !t->parser.leader) {
        term_reply(t, "\033[0n");
    } else if (which == 6) {
        struct term_pos pos = term_cursor(t);
        int row = MAX(0, pos.row - (t->origin ? t->top_margin : 0));
        term_reply(t, "\033[%s%d;%dR", t->parser.leader ? "?" : "", row + 1, pos.col + 1);
    }
}

static void report_attributes(struct term *t)
{
    if (parser_param(&t->parser, 0, 0) == 0)
        term_reply(t, "%s", t->parser.leader ? "\033[>1;10;0c" : "\033[?62;22c");
}

static void report_name(struct term *t)
{
    term_reply(t, "\033P>|agentsup\033\\");
}

static void report_size(struct term *t)
{
    if (parser_param(&t->parser, 0, 0) == 18)
        term_reply(t, "\033[8;%d;%dt", term_rows(t), term_cols(t));
}

/* A CSI sequence is ESC [, an optional leader, parameters, an optional intermediate, and a final
 * byte. */
static const struct {
    char leader, intermediate;
    const char *finals;
    void (*run)(struct term *t);
} csi_table[] = {
    {0, 0, "m", set_pen},
    {0, 0, "JK", erase},
    {0, 0, "Hf", move_to},
    {0, 0, "@CDGILPSTXZ`ade", pass_count},
    {0, 0, "ABEF", move_vertically},
    {'?', 0, "hl", modes_set_private},
    {'?', 0, "JK", erase},
    {0, 0, "M", delete_lines},
    {0, 0, "b", repeat},
    {0, 0, "g", clear_tabs},
    {0, 0, "hl", set_ansi_modes},
    {0, 0, "r", set_margins},
    {0, 0, "s", modes_save_cursor},
    {0, 0, "u", modes_restore_cursor},
    {0, ' ', "q", set_cursor_shape},
    {0, '!', "p", modes_soft_reset},
    {'>', 0, "mn", set_modify_other_keys},
    {'>', 0, "u", modes_kitty},
    {'<', 0, "u", modes_kitty},
    {'=', 0, "u", modes_kitty},
    {'?', 0, "u", modes_kitty},
    {'?', '$', "p", modes_report_private},
    {0, 0, "n", report_status},
    {'?', 0, "n", report_status},
    {0, 0, "c", report_attributes},
    {'>', 0, "c", report_attributes},
    {'>', 0, "q", report_name},
    {0, 0, "t", report_size},
};

/* For sets this short, a call to strchr costs more than the search. */
static bool is_among(const char *finals, uint32_t code)
{
    while (*finals && (uint32_t)*finals != code)
        finals++;
    return *finals;
}

void sequence_csi(struct term *t)
{
    const struct parser *p = &t->parser;
    for (size_t i = 0; i < COUNT(csi_table); i++) {
        if (csi_table[i].leader == p->leader && csi_table[i].intermediate == p->intermediate &&
            is_among(csi_table[i].finals, p->code)) {
            csi_table[i].run(t);
            return;
        }
    }
}

void sequence_control(struct term *t)
{
    uint32_t code = t->parser.code;
    if (code >= '\b' && code <= '\r')
        adapter_control(t, (char)code);
    else if (code == 0x0e || code == 0x0f) /* shift out, shift in */
        t->charsets.active = code == 0x0e;
    else if (code == '\a')
        t->modes.bells++;
}

void sequence_escape(struct term *t)
{
    char intermediate = t->parser.intermediate, final = (char)t->parser.code;
    if (intermediate == '(' || intermediate == ')')
        t->charsets.line_drawing[intermediate == ')'] = final == '0';
    if (intermediate)
        return;
    if (final == 'H')
        set_tab(t);
    else if (strchr("DEM", final))
        adapter_send(t, "\033%c", final);
    else if (final == '7')
        modes_save_cursor(t);
    else if (final == '8')
        modes_restore_cursor(t);
    else if (final == '=' || final == '>')
        t->modes.app_keypad = final == '=';
    else if (final == 'c')
        modes_reset(t);
}

static void set_title(struct term *t, const char *raw)
{
    OWNED char *title = text_escaped(raw);
    size_t length = MIN(strlen(title), sizeof t->modes.title - 1);
    while (length > 0 && (title[length] & 0xc0) == 0x80)
        length--;
    snprintf(t->modes.title, sizeof t->modes.title, "%.*s", (int)length, title);
}

static void report_colour(struct term *t, int number, uint32_t colour)
{
    if (colour)
        term_reply(t, "\033]%d;rgb:%04x/%04x/%04x%s", number, (colour >> 16 & 255) * 257,
                   (colour >> 8 & 255) * 257, (colour & 255) * 257,
                   t->parser.code == '\a' ? "\a" : "\033\\");
}

void sequence_osc(struct term *t)
{
    const char *text = t->parser.string;
    if (starts_with(text, "0;") || starts_with(text, "2;"))
        set_title(t, text + 2);
    else if (streq(text, "10;?"))
        report_colour(t, 10, t->host.fg);
    else if (streq(text, "11;?"))
        report_colour(t, 11, t->host.bg);
    else
        requests_note(t);
}

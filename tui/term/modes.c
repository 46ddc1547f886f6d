/* tui/term/modes.c - DEC private modes, the alternate screen, saved cursors, kitty keyboard flags
 * and resets. */
#include "tui/term/state.h"

enum {
    KITTY_ALL_FLAGS = 31
};

static const struct {
    int number;
    size_t offset;
} boolean_modes[] = {
    {1, offsetof(struct term, modes.app_cursor)},
    {6, offsetof(struct term, origin)},
    {7, offsetof(struct term, autowrap)},
    {25, offsetof(struct term, modes.cursor_visible)},
    {47, offsetof(struct term, modes.alt_screen)},
    {66, offsetof(struct term, modes.app_keypad)},
    {1004, offsetof(struct term, modes.focus)},
    {1006, offsetof(struct term, modes.mouse_sgr)},
    {1007, offsetof(struct term, modes.alt_scroll)},
    {1047, offsetof(struct term, modes.alt_screen)},
    {1049, offsetof(struct term, modes.alt_screen)},
    {2004, offsetof(struct term, modes.paste)},
    {2026, offsetof(struct term, modes.synchronized)},
};

static bool *find_boolean_mode(struct term *t, int number)
{
    for (size_t i = 0; i < COUNT(boolean_modes); i++)
        if (boolean_modes[i].number == number)
            return (bool *)((char *)t + boolean_modes[i].offset);
    return NULL;
}

static bool is_mouse_mode(int number)
{
    return number == 1000 || number == 1002 || number == 1003;
}

void modes_save_cursor(struct term *t)
{
    t->screen->saved = (struct saved_cursor){term_cursor(t), t->pen, t->charsets, t->origin};
}

void modes_restore_cursor(struct term *t)
{
    const struct saved_cursor *saved = &t->screen->saved;
    adapter_flush(t);
    t->pen = saved->pen;
    t->charsets = saved->charsets;
    t->origin = saved->origin;
    adapter_send(t, "\033[?6%c", t->origin ? 'h' : 'l');
    adapter_move(t, saved->pos);
}

static void switch_screen(struct term *t, bool alternate, bool with_cursor)
{
    adapter_flush(t);
    if (alternate && with_cursor)
        modes_save_cursor(t);
    t->screen = alternate ? &t->alternate : &t->primary;
    t->modes.kitty_flags = t->screen->kitty[t->screen->kitty_top];
    for (int i = 0; alternate && i < term_rows(t); i++)
        row_erase(t->alternate.grid.row[i], 0, term_cols(t), 0);
    if (!alternate && with_cursor)
        modes_restore_cursor(t);
}

void modes_set_private(struct term *t)
{
    bool on = t->parser.code == 'h';
    for (int i = 0; i < t->parser.count; i++) {
        int number = t->parser.params[i];
        bool *value = find_boolean_mode(t, number);
        if (value == &t->modes.alt_screen && *value != on)
            switch_screen(t, on, number == 1049);
        if (value)
            *value = on;
        if (number == 6 || number == 7)
            adapter_send(t, "\033[?%d%c", number, on ? 'h' : 'l');
        else if (is_mouse_mode(number))
            t->modes.mouse = on ? number : 0;
        else if (number == 1048)
            (on ? modes_save_cursor : modes_restore_cursor)(t);
    }
}

void modes_report_private(struct term *t)
{
    int number = parser_param(&t->parser, 0, 0), status = 0;
    const bool *value = find_boolean_mode(t, number);
    if (value || is_mouse_mode(number))
        status = (value ? *value : t->modes.mouse == number) ? 1 : 2;
    term_reply(t, "\033[?%d;%d$y", number, status);
}

/* The kitty keyboard protocol keeps a stack of flags for each screen. The leader ? queries the top,
 * > pushes, < pops and = changes the top. */
void modes_kitty(struct term *t)
{
    const struct parser *p = &t->parser;
    struct term_screen *s = t->screen;
    uint8_t flags = parser_param(p, 0, 0) & KITTY_ALL_FLAGS;
    if (p->leader == '?') {
        if (t->host.kitty_keyboard)
            term_reply(t, "\033[?%du", t->modes.kitty_flags);
    } else if (p->leader == '>') {
        if (s->kitty_top + 1 == KITTY_STACK_DEPTH)
            memmove(s->kitty, s->kitty + 1, (size_t)s->kitty_top--);
        s->kitty[++s->kitty_top] = flags;
    } else if (p->leader == '<') {
        s->kitty_top -= parser_param(p, 0, 1);
        if (s->kitty_top < 0)
            s->kitty_top = s->kitty[0] = 0;
    } else {
        uint8_t *top = &s->kitty[s->kitty_top];
        int how = parser_param(p, 1, 1);
        *top = (uint8_t)(how == 2 ? *top | flags : how == 3 ? *top & ~flags : flags);
    }
    t->modes.kitty_flags = s->kitty[s->kitty_top];
}

void modes_soft_reset(struct term *t)
{
    struct term_pos pos = term_cursor(t);
    t->pen = (struct pen){0};
    t->charsets = (struct charsets){0};
    t->screen->saved = (struct saved_cursor){0};
    t->origin = t->insert = t->modes.app_cursor = t->modes.app_keypad = false;
    t->autowrap = t->modes.cursor_visible = true;
    t->top_margin = t->bottom_margin = 0;
    adapter_send(t, "\033[r\033[?6l\033[?7h\033[4l");
    adapter_move(t, pos);
}

void modes_reset(struct term *t)
{
    adapter_flush(t);
    t->primary = (struct term_screen){.grid = t->primary.grid};
    t->alternate = (struct term_screen){.grid = t->alternate.grid};
    t->screen = &t->primary;
    t->modes = (struct term_modes){.bells = t->modes.bells};
    t->pen = (struct pen){0};
    t->last_code = 0;
    t->newline = false;
    memset(t->tab_toggled, 0, sizeof t->tab_toggled);
    adapter_reset(t);
    modes_soft_reset(t);
}

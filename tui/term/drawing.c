#include "tui/term/drawing.h"

#include "tui/term/state.h"

static const struct {
    char leader;
    int number;
} drawing_modes[] = {{0, 4},    {0, 20},     {'?', 6},    {'?', 7},    {'?', 25},
                     {'?', 47}, {'?', 1047}, {'?', 1048}, {'?', 1049}, {'?', 2026}};

static void draw_modes(const struct parser *p, struct buf *out)
{
    for (int i = 0; i < p->count; i++)
        for (size_t m = 0; m < COUNT(drawing_modes); m++)
            if (drawing_modes[m].leader == p->leader && drawing_modes[m].number == p->params[i])
                buf_printf(out, "\033[%s%d%c", p->leader ? "?" : "", p->params[i], (char)p->code);
}

static void draw_csi(const struct parser *p, struct buf *out)
{
    char final = (char)p->code;
    if (p->intermediate == '!' && final == 'p' && !p->leader)
        buf_puts(out, "\033[!p");
    if (p->intermediate)
        return;
    if (final == 'h' || final == 'l')
        draw_modes(p, out);
    if (p->leader ? p->leader != '?' || !strchr("JK", final)
                  : !strchr("@ABCDEFGHIJKLMPSTXZ`abdefgmrsu", final))
        return;
    buf_puts(out, "\033[");
    for (int i = 0; i < p->count; i++)
        buf_printf(out, "%s%d", i == 0 ? "" : p->sub[i] ? ":" : ";", p->params[i]);
    buf_putc(out, final);
}

static void draw_escape(const struct parser *p, struct buf *out)
{
    if (p->intermediate == '(' || p->intermediate == ')')
        buf_printf(out, "\033%c%c", p->intermediate, p->code == '0' ? '0' : 'B');
    else if (!p->intermediate && strchr("DEHM78c", (char)p->code))
        buf_printf(out, "\033%c", (char)p->code);
}

void drawing_add(struct parser *p, const char *bytes, size_t count, struct buf *out)
{
    for (const char *end = bytes + count; bytes < end;) {
        enum token token = parser_next(p, &bytes, end);
        if (token == TOKEN_TEXT || (token == TOKEN_CONTROL && p->code >= '\a' && p->code <= 0x0f))
            transcript_add_utf8(out, p->code);
        else if (token == TOKEN_ESCAPE)
            draw_escape(p, out);
        else if (token == TOKEN_CSI)
            draw_csi(p, out);
    }
}

void drawing_add_text(struct parser *p, const char *bytes, size_t count, struct buf *out)
{
    for (const char *end = bytes + count; bytes < end;)
        if (parser_next(p, &bytes, end) == TOKEN_TEXT)
            transcript_add_utf8(out, p->code);
}

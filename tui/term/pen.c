/* Select Graphic Rendition, in both directions. */
#include "tui/term/state.h"

static const struct {
    int on, off;
    uint8_t attr;
} attributes[] = {
    {1, 22, PEN_BOLD},  {2, 22, PEN_FAINT},   {3, 23, PEN_ITALIC},  {4, 24, PEN_UNDERLINE},
    {5, 25, PEN_BLINK}, {7, 27, PEN_REVERSE}, {8, 28, PEN_CONCEAL}, {9, 29, PEN_STRIKE},
};

/* Read what follows 38, 48 or 58. Returns how many values belong to it. */
static int read_colour(const int *values, int count, bool colons, uint32_t *colour)
{
    if (count >= 2 && values[0] == 5) {
        if (values[1] < 256)
            *colour = COLOUR_INDEXED | (uint32_t)values[1];
        return 2;
    }
    if (count < 4 || values[0] != 2)
        return count;
    const int *rgb = values + (colons && count > 4 ? 2 : 1); /* skip the colour space */
    if ((rgb[0] | rgb[1] | rgb[2]) < 256)
        *colour = COLOUR_RGB | (uint32_t)(rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
    return 4;
}

static void apply_simple(struct pen *pen, int value)
{
    int tens = value / 10, digit = value % 10;
    if (value == 0) {
        *pen = (struct pen){0};
    } else if (tens == 3 || tens == 4) {
        *(tens == 3 ? &pen->fg : &pen->bg) = digit == 9 ? 0 : COLOUR_INDEXED | (uint32_t)digit;
    } else if ((tens == 9 || tens == 10) && digit < 8) {
        *(tens == 9 ? &pen->fg : &pen->bg) = COLOUR_INDEXED | (uint32_t)(digit + 8);
    } else if (value == 21) {
        pen->attrs |= PEN_UNDERLINE;
    }
    for (size_t i = 0; value < 30 && i < COUNT(attributes); i++) {
        if (value == attributes[i].on)
            pen->attrs |= attributes[i].attr;
        else if (value == attributes[i].off)
            pen->attrs &= (uint8_t)~attributes[i].attr;
    }
}

void pen_apply(struct pen *pen, const struct parser *sgr)
{
    if (sgr->count == 0)
        apply_simple(pen, 0);
    for (int i = 0; i < sgr->count;) {
        int value = sgr->params[i++], subs = 0;
        while (i + subs < sgr->count && sgr->sub[i + subs])
            subs++;
        if (value == 38 || value == 48 || value == 58) {
            uint32_t underline = 0;
            uint32_t *colour = value == 38 ? &pen->fg : value == 48 ? &pen->bg : &underline;
            int taken = read_colour(sgr->params + i, subs ? subs : sgr->count - i, subs, colour);
            i += subs ? 0 : taken;
        } else {
            apply_simple(pen, value == 4 && subs && sgr->params[i] == 0 ? 24 : value);
        }
        i += subs;
    }
}

static void encode_colour(uint32_t colour, unsigned base, struct buf *out)
{
    unsigned value = colour & COLOUR_VALUE;
    if (colour & COLOUR_RGB)
        buf_printf(out, ";%u;2;%u;%u;%u", base + 8, value >> 16, value >> 8 & 255, value & 255);
    else if (colour && value < 16)
        buf_printf(out, ";%u", value < 8 ? base + value : base + 52 + value);
    else if (colour)
        buf_printf(out, ";%u;5;%u", base + 8, value);
}

void pen_encode(const struct pen *pen, struct buf *out)
{
    buf_puts(out, "\033[0");
    for (size_t i = 0; i < COUNT(attributes); i++)
        if (pen->attrs & attributes[i].attr)
            buf_printf(out, ";%d", attributes[i].on);
    encode_colour(pen->fg, 30, out);
    encode_colour(pen->bg, 40, out);
    buf_putc(out, 'm');
}

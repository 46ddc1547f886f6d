/* tui/term/pen.c - read and write SGR (Select Graphic Rendition), the sequence that sets colours
 * and attributes. */
#include "tui/term/state.h"

static const struct {
    int on, off;
    uint8_t attr;
} attributes[] = {
    {1, 22, PEN_BOLD},  {2, 22, PEN_FAINT},   {3, 23, PEN_ITALIC},  {4, 24, PEN_UNDERLINE},
    {5, 25, PEN_BLINK}, {7, 27, PEN_REVERSE}, {8, 28, PEN_CONCEAL}, {9, 29, PEN_STRIKE},
};

/* Read the colour that follows parameter 38, 48 or 58. Returns how many values it consists of. */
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
        return;
    }
    if (tens == 3 || tens == 4) {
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

/* Write ";VALUE", for a value below 1000. Returns the end of what was written. */
static char *put_param(char *at, unsigned value)
{
    *at++ = ';';
    if (value >= 100)
        *at++ = (char)('0' + value / 100);
    if (value >= 10)
        *at++ = (char)('0' + value / 10 % 10);
    *at++ = (char)('0' + value % 10);
    return at;
}

static char *put_colour(char *at, uint32_t colour, unsigned base)
{
    unsigned value = colour & COLOUR_VALUE;
    bool rgb = colour & COLOUR_RGB;
    if (!colour)
        return at;
    if (!rgb && value < 16)
        return put_param(at, value < 8 ? base + value : base + 52 + value);
    at = put_param(put_param(at, base + 8), rgb ? 2 : 5);
    for (int shift = rgb ? 16 : 0; shift >= 0; shift -= 8)
        at = put_param(at, value >> shift & 255);
    return at;
}

void pen_encode(const struct pen *pen, struct buf *out)
{
    char text[sizeof "\033[0;1;2;3;4;5;7;8;9;38;2;255;255;255;48;2;255;255;255m"] = "\033[0";
    char *at = text + strlen(text);
    for (size_t i = 0; i < COUNT(attributes); i++)
        if (pen->attrs & attributes[i].attr)
            at = put_param(at, (unsigned)attributes[i].on);
    at = put_colour(put_colour(at, pen->fg, 30), pen->bg, 40);
    *at++ = 'm';
    buf_add(out, text, (size_t)(at - text));
}

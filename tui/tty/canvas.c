#include "tui/tty/canvas.h"

#include <curses.h>
#include <wchar.h>

#include "tui/tty/terminfo.h"
#include "tui/tty/tty.h"
#include "util/text.h"

static const struct pen styles[] = {
    [STYLE_PLAIN] = {0},
    [STYLE_STRONG] = {.attrs = PEN_BOLD},
    [STYLE_DANGER] = {.fg = COLOUR_INDEXED | 1, .attrs = PEN_BOLD},
    [STYLE_BAR] = {.attrs = PEN_REVERSE},
    /* Black on amber, from the part of the palette that themes leave alone. */
    [STYLE_ALERT] = {.fg = COLOUR_INDEXED | 16, .bg = COLOUR_INDEXED | 214, .attrs = PEN_BOLD},
    [STYLE_FAINT] = {.attrs = PEN_FAINT},
    [STYLE_ADDED] = {.fg = COLOUR_INDEXED | 2},
    [STYLE_REMOVED] = {.fg = COLOUR_INDEXED | 1},
    [STYLE_ACCENT] = {.fg = COLOUR_INDEXED | 6},
};

/* In the order of the PEN_ bits. */
static const attr_t attributes[] = {A_BOLD,  A_DIM,     A_ITALIC, A_UNDERLINE,
                                    A_BLINK, A_REVERSE, A_INVIS,  A_PROTECT};

static struct {
    bool colour, styles_in_colour;
    uint32_t fg, bg; /* the colours of `pair`, the last one that was looked up */
    int pair;
    int pairs;     /* the highest colour pair that has been allocated */
    struct shown { /* what canvas_term put in each row */
        struct buf cells;
        const struct row *source;
        unsigned edits;
    } shown[TERM_MAX_SIZE];
    bool patching, cursor_visible; /* patching: the frame began with canvas_begin_patch */
    int changed_rows;              /* how many rows a patch has redrawn */
} canvas;

bool canvas_init(void)
{
    const char *no_colour = getenv("NO_COLOR");
    canvas.colour = has_colors() && start_color() == OK && COLORS >= 8;
    canvas.styles_in_colour = canvas.colour && COLORS >= 256 && !(no_colour && *no_colour);
    if (canvas.colour)
        use_default_colors();
    return canvas.colour;
}

void canvas_resize(int rows, int cols)
{
    resize_term(rows, cols);
    clearok(curscr, TRUE);
}

int canvas_rows(void)
{
    return LINES;
}

int canvas_cols(void)
{
    return COLS;
}

static int nearest_of_256(int rgb)
{
    const int parts[] = {rgb >> 16, rgb >> 8 & 255, rgb & 255};
    int grey = MIN(23, MAX(0, (parts[0] + parts[1] + parts[2]) / 3 - 3) / 10);
    int cube = 0, cube_error = 0, grey_error = 0;
    for (size_t i = 0; i < COUNT(parts); i++) {
        int step = parts[i] < 48 ? 0 : parts[i] < 115 ? 1 : (parts[i] - 35) / 40;
        int off_cube = parts[i] - (step ? 55 + 40 * step : 0), off_grey = parts[i] - 8 - 10 * grey;
        cube = cube * 6 + step;
        cube_error += off_cube * off_cube;
        grey_error += off_grey * off_grey;
    }
    return grey_error < cube_error ? 232 + grey : 16 + cube;
}

static int nearest_of_8(int index)
{
    if (index < 16)
        return index & 7;
    if (index >= 232)
        return index < 240 ? COLOR_BLACK : COLOR_WHITE;
    index -= 16;
    return (index / 36 > 1) | (index / 6 % 6 > 1) << 1 | (index % 6 > 1) << 2;
}

static int colour_number(uint32_t colour)
{
    int value = (int)(colour & COLOUR_VALUE);
    if (!colour)
        return -1;
    if (colour & COLOUR_RGB) {
        if (COLORS > TERMINFO_RGB_BASE)
            return TERMINFO_RGB_BASE + value;
        value = nearest_of_256(value);
    }
    return value < COLORS ? value : nearest_of_8(value);
}

static int colour_pair(uint32_t fg, uint32_t bg)
{
    if (!canvas.colour || (!fg && !bg))
        return 0;
    if (fg != canvas.fg || bg != canvas.bg) {
        canvas.fg = fg;
        canvas.bg = bg;
        canvas.pair = MAX(0, alloc_pair(colour_number(fg), colour_number(bg)));
        canvas.pairs = MAX(canvas.pairs, canvas.pair);
    }
    return canvas.pair;
}

static void put(int row, int col, const wchar_t *text, struct pen pen)
{
    attr_t attrs = 0;
    for (size_t i = 0; pen.attrs >> i; i++)
        attrs |= pen.attrs >> i & 1 ? attributes[i] : 0;
    int pair = colour_pair(pen.fg, pen.bg);
    cchar_t glyph;
    if (setcchar(&glyph, text, attrs, 0, &pair) == OK)
        mvadd_wchnstr(row, col, &glyph, 1);
}

/* Once its table of colour pairs is full, curses reuses pairs that are still on the screen. So the
 * table is reset well before then. */
static bool pairs_run_low(void)
{
    return canvas.pairs > COLOR_PAIRS / 2;
}

void canvas_begin(void)
{
    if (COLOR_PAIRS > 256 && pairs_run_low()) {
        reset_color_pairs();
        canvas.fg = canvas.bg = 0;
        canvas.pairs = 0;
        clearok(curscr, TRUE);
    }
    erase();
    for (int y = 0; y < MIN(LINES, TERM_MAX_SIZE); y++) {
        buf_truncate(&canvas.shown[y].cells, 0);
        canvas.shown[y].source = NULL;
    }
    canvas.patching = false;
}

bool canvas_begin_patch(void)
{
    canvas.patching = !pairs_run_low();
    canvas.changed_rows = 0;
    return canvas.patching;
}

static void put_cells(const struct term *t, int y, const struct cell *cells, int from, int to)
{
    for (int x = from; x < to; x++) {
        const struct cell *cell = &cells[x];
        if (cell->part == CELL_TAIL || (cell->part == CELL_WIDE && x + 1 == COLS))
            continue;
        wchar_t text[CELL_MAX_MARKS + 2] = {cell->code ? (wchar_t)cell->code : L' '};
        const uint32_t *marks = term_marks(t, cell);
        for (size_t i = 0; marks[i]; i++)
            text[i + 1] = (wchar_t)marks[i];
        put(y, x, text, (struct pen){cell->fg, cell->bg, cell->attrs});
    }
}

/* Redraw row `y` from the first cell that differs from what the row showed before. */
static void update_row(const struct term *t, int y, const struct cell *cells, int count)
{
    struct buf *shown = &canvas.shown[y].cells;
    size_t size = (size_t)count * sizeof *cells, same = 0;
    if (size == shown->len && memcmp(cells, buf_str(shown), size) == 0)
        return;
    int from = 0;
    while (same < MIN(size, shown->len) &&
           memcmp(&cells[from], shown->data + same, sizeof *cells) == 0)
        same = (size_t)++from * sizeof *cells;
    if (same < shown->len && move(y, from) == OK)
        clrtoeol();
    put_cells(t, y, cells, from, count);
    buf_truncate(shown, same);
    buf_add(shown, cells + from, size - same);
    canvas.changed_rows++;
}

void canvas_term(const struct term *t, int first, int count, int left)
{
    for (int y = 0; y < MIN(count, MIN(LINES, TERM_MAX_SIZE)); y++) {
        const struct row *row = term_row(t, first + y);
        struct shown *shown = &canvas.shown[y];
        if (shown->source == row && shown->edits == row->edits)
            continue;
        shown->source = row;
        shown->edits = row->edits;
        int skipped = MIN(left, row->used);
        update_row(t, y, row->cells + skipped, MIN(row->used - skipped, COLS));
    }
}

static struct pen style_pen(enum style style)
{
    struct pen pen = styles[style];
    if (canvas.styles_in_colour)
        return pen;
    return (struct pen){.attrs = pen.attrs | (pen.bg ? PEN_REVERSE : 0)};
}

/* Read one character and return its width. A character with no width of its own is shown as U+FFFD,
 * so that nothing in a question is hidden. */
static int next_character(const char **text, wchar_t *character)
{
    uint32_t code = 0;
    size_t length = text_decode(*text, strnlen(*text, 4), &code);
    int width = length ? wcwidth((wchar_t)code) : -1;
    *text += length ? length : 1;
    *character = width > 0 ? (wchar_t)code : 0xfffd;
    return MAX(width, 1);
}

int canvas_width(const char *text)
{
    int width = 0;
    for (wchar_t character = 0; *text;)
        width += next_character(&text, &character);
    return width;
}

const char *canvas_tail(const char *text, int width)
{
    wchar_t character = 0;
    for (int excess = canvas_width(text) - width; excess > 0 && *text;)
        excess -= next_character(&text, &character);
    return text;
}

int canvas_text(int row, int col, int width, enum style style, const char *text)
{
    int end = MIN(col + width, COLS);
    while (*text && col < end) {
        wchar_t character[2] = {0};
        int step = next_character(&text, character);
        if (col + step + (*text != '\0') > end) {
            put(row, col, L"…", style_pen(style));
            return col + 1;
        }
        put(row, col, character, style_pen(style));
        col += step;
    }
    return col;
}

void canvas_fill(int row, enum style style, const char *character)
{
    for (int col = 0; col < COLS; col++)
        canvas_text(row, col, 1, style, character);
}

int canvas_bar(int row, enum style style, const char *text)
{
    canvas_fill(row, style, " ");
    return canvas_text(row, 1, COLS, style, text);
}

void canvas_wrap(struct strv *lines, const char *text, int width)
{
    do {
        const char *end = text, *after_space = NULL;
        for (int used = 0; *end;) {
            const char *next = end;
            wchar_t character = 0;
            used += next_character(&next, &character);
            if (used > width && end > text)
                break;
            end = next;
            if (character == L' ' && used > width / 2)
                after_space = end;
        }
        if (*end && after_space)
            end = after_space;
        strv_add_owned(lines, xstrndup(text, (size_t)(end - text)));
        text = end;
    } while (*text);
}

void canvas_end(const struct term_pos *cursor)
{
    /* A frame is normally wrapped in synchronized output (mode 2026). A change to one row cannot
     * tear, so it goes without: an echoed key then reaches the screen in a single write. */
    bool unsynchronized =
        canvas.patching && canvas.changed_rows <= 1 && canvas.cursor_visible == !!cursor;
    if (!unsynchronized)
        tty_send("\033[?2026h\033[?25l");
    if (cursor)
        move(cursor->row, cursor->col);
    refresh();
    if (!unsynchronized)
        tty_send(cursor ? "\033[?25h\033[?2026l" : "\033[?2026l");
    canvas.cursor_visible = cursor;
}

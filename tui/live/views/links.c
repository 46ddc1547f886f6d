/* The links in the agent's output, put together again from their rows so that they can be copied.
 * Promises: the clipboard is written only for a typed key, and only with the link on show, which
 *           holds nothing but printable ASCII. */
#include "tui/live/ui.h"
#include "tui/tty/tty.h"

enum {
    MAX_LINKS = 50,
    MAX_LINK_LENGTH = 8192,
    MAX_PADDING = 2 /* between the screen's edge and text that a program wrapped by itself */
};

static char link_character(const struct row *row, int col)
{
    uint32_t code = col < row->used ? row->cells[col].code : 0;
    return (char)(code > ' ' && code < 0x7f && !strchr("\"<>`\\^{|}", (int)code) ? code : 0);
}

static bool link_is_blank(const struct row *row, int from, int to)
{
    for (int col = from; col < MIN(to, row->used); col++)
        if (row->cells[col].code > ' ')
            return false;
    return true;
}

static bool link_spells(const struct term *t, struct term_pos at, const char *text)
{
    for (; *text; text++) {
        const struct row *row = term_row(t, at.row);
        if (link_character(row, at.col) != *text)
            return false;
        if (++at.col >= row->used && row->wrapped)
            at = (struct term_pos){at.row + 1, 0};
    }
    return true;
}

static bool link_starts(const struct term *t, struct term_pos at)
{
    return link_spells(t, at, "https://") || link_spells(t, at, "http://");
}

/* Move from the end of a link's piece to the start of the next, if there is one. */
static bool link_continues(const struct term *t, struct term_pos *at)
{
    const struct row *row = term_row(t, at->row), *next = term_row(t, at->row + 1);
    bool wrapped = row->wrapped && at->col >= row->used;
    if (!wrapped &&
        (at->col < term_cols(t) - MAX_PADDING || !link_is_blank(row, at->col, row->used)))
        return false;
    *at = (struct term_pos){at->row + 1, 0};
    if (wrapped)
        return true;
    while (at->col < next->used && next->cells[at->col].code <= ' ')
        at->col++;
    int end = at->col;
    while (link_character(next, end))
        end++;
    /* A row with more words on it is prose. */
    return end > at->col && link_is_blank(next, end, next->used) && !link_starts(t, *at);
}

/* Read the link at *at and move past it. NULL if it is too long. */
static char *link_read(const struct term *t, struct term_pos *at)
{
    OWNED_BUF link = {0};
    struct term_pos next = *at;
    do {
        *at = next;
        for (char c = 0; (c = link_character(term_row(t, at->row), at->col)); at->col++)
            if (link.len <= MAX_LINK_LENGTH)
                buf_putc(&link, c);
        next = *at;
    } while (link_continues(t, &next));
    if (link.len > MAX_LINK_LENGTH)
        return NULL;
    const char *punctuation = strpbrk(buf_str(&link), "([") ? ".,;:!'" : ".,;:!')]";
    while (link.len && strchr(punctuation, link.data[link.len - 1]))
        buf_truncate(&link, link.len - 1);
    return buf_take(&link);
}

static void links_collect(const struct term *t, struct strv *newest_first)
{
    char *ring[MAX_LINKS] = {0};
    size_t count = 0;
    for (struct term_pos at = {-term_history(t), 0}; at.row < term_rows(t);) {
        char *link = NULL;
        if (at.col >= term_row(t, at.row)->used)
            at = (struct term_pos){at.row + 1, 0};
        else if (link_starts(t, at))
            link = link_read(t, &at);
        else
            at.col++;
        if (link) {
            free(ring[count % MAX_LINKS]);
            ring[count++ % MAX_LINKS] = link;
        }
    }
    for (size_t i = 0; i < MIN(count, MAX_LINKS); i++) {
        OWNED char *link = TAKE(ring[(count - 1 - i) % MAX_LINKS]);
        if (!strv_has(newest_first, link))
            strv_add(newest_first, link);
    }
}

void links_open(struct tui *tui)
{
    strv_free(&tui->links);
    tui->links = (struct strv){0};
    links_collect(tui->term, &tui->links);
    tui->selected = 0;
    tui->link_joined = false;
    tui->flash_until_ms = 0;
    view_open(tui, tui->links.count ? &view_links : NULL);
    if (!tui->links.count)
        frame_flash(tui, "No link in the output");
}

/* How much of the link fits under the heading. */
static int link_shown_length(const struct tui *tui)
{
    int room = MAX(0, tui->agent_height - 1) * canvas_cols();
    return MIN((int)strlen(tui->links.items[tui->selected]), room);
}

static void links_draw(struct tui *tui, int height)
{
    const char *link = tui->links.items[tui->selected];
    int cols = canvas_cols(), shown = link_shown_length(tui);
    tui->page = height;
    OWNED char *heading = xasprintf("Link %d of %zu%s", tui->selected + 1, tui->links.count,
                                    link[shown] ? " (cut; c copies it all)" : "");
    canvas_text(0, 1, cols, STYLE_STRONG, heading);
    for (int at = 0; at < shown; at += cols) {
        OWNED char *piece = xstrndup(link + at, (size_t)MIN(cols, shown - at));
        canvas_text(1 + at / cols, 0, cols, STYLE_PLAIN, piece);
    }
}

/* Curses places each row by itself, and a terminal would copy them as separate lines. So print the
 * same characters over them and let it wrap. Only once, because printing ends a selection. */
void links_join_rows(struct tui *tui)
{
    if (tui->link_joined)
        return;
    OWNED char *text = xasprintf("\0337\033[2H\033[m\033[?7h%.*s\0338\033[?7l",
                                 link_shown_length(tui), tui->links.items[tui->selected]);
    tty_send(text);
    tui->link_joined = true;
}

static void link_copy(const char *link)
{
    static const char digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    OWNED_BUF out = {0};
    buf_puts(&out, "\033]52;c;");
    for (size_t at = 0, length = strlen(link); at < length; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < length ? (unsigned char)link[at + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            buf_putc(&out, digits[at + i <= length ? group >> (18 - 6 * i) & 63 : 64]);
    }
    buf_putc(&out, '\a');
    tty_send(out.data);
}

static void links_key(struct tui *tui, uint32_t key)
{
    if (key == 'c' || key == KEYS_ENTER) {
        link_copy(tui->links.items[tui->selected]);
        frame_flash(tui, "Copied, if your terminal allows it");
        return;
    }
    view_navigate(tui, key, &tui->selected);
    tui->selected = MIN(tui->selected, (int)tui->links.count - 1);
    tui->link_joined = false;
    tui->flash_until_ms = 0;
}

const struct view view_links = {"q close  c copy  ↓ older  ↑ newer", links_draw, links_key};

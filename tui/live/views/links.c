/* tui/live/views/links.c - the view of the links in the agent's output. Each is put together again
 * from the rows that it was wrapped over, so that it can be copied.
 * Promises: the clipboard is written only for a typed key, and only with the link that is shown. A
 *           link holds nothing but printable ASCII, so it is safe to send to the terminal as is. */
#include "tui/live/views/views.h"
#include "tui/tty/tty.h"

enum {
    LINKS_MAX = 50,
    PADDING_MAX = 2 /* columns between the screen's edge and text that a program wrapped itself */
};

static struct {
    struct strv urls;   /* newest first; never empty while the view is open */
    struct strv labels; /* of each; escaped, or "" */
    int selected;
    int joined_rows, joined_cols; /* the size at which join_rows last printed the link, or 0 */
} links;

/* ---- Finding links ---- */

/* The character in a cell if a URL can contain it, or else 0. */
static char link_character(const struct row *row, int col)
{
    uint32_t code = col < row->used ? row->cells[col].code : 0;
    return (char)(code > ' ' && code < 0x7f && !strchr("\"<>`\\^{|}", (int)code) ? code : 0);
}

static bool is_blank(const struct row *row, int from, int to)
{
    for (int col = from; col < MIN(to, row->used); col++)
        if (row->cells[col].code > ' ')
            return false;
    return true;
}

static bool has_text_at(const struct term *t, struct term_pos at, const char *text)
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
    return has_text_at(t, at, "https://") || has_text_at(t, at, "http://");
}

/* *at is the end of a piece of a link. If the link goes on in the next row, move *at there. It goes
 * on if the emulator wrapped the row, or if the program seems to have: the piece reaches the right
 * edge, and the next row holds a single word that is not a new link. */
static bool link_continues(const struct term *t, struct term_pos *at)
{
    const struct row *row = term_row(t, at->row), *next = term_row(t, at->row + 1);
    bool wrapped = row->wrapped && at->col >= row->used;
    if (!wrapped && (at->col < term_cols(t) - PADDING_MAX || !is_blank(row, at->col, row->used)))
        return false;
    *at = (struct term_pos){at->row + 1, 0};
    if (wrapped)
        return true;
    while (at->col < next->used && next->cells[at->col].code <= ' ')
        at->col++;
    int end = at->col;
    while (link_character(next, end))
        end++;
    return end > at->col && is_blank(next, end, next->used) && !link_starts(t, *at);
}

/* Read the link at *at and move past it. Returns NULL if it is too long. */
static char *read_link(const struct term *t, struct term_pos *at)
{
    OWNED_BUF link = {0};
    struct term_pos next = *at;
    do {
        *at = next;
        for (char c = 0; (c = link_character(term_row(t, at->row), at->col)); at->col++)
            if (link.len <= TERM_MAX_LINK)
                buf_putc(&link, c);
        next = *at;
    } while (link_continues(t, &next));
    if (link.len > TERM_MAX_LINK)
        return NULL;
    /* Punctuation at the end belongs to the sentence around the link. */
    const char *punctuation = strpbrk(buf_str(&link), "([") ? ".,;:!'" : ".,;:!')]";
    while (link.len && strchr(punctuation, link.data[link.len - 1]))
        buf_truncate(&link, link.len - 1);
    return buf_take(&link);
}

/* The last LINKS_MAX links, each as its URL and its label, which may be "". */
struct ring_of_links {
    char *urls[LINKS_MAX];
    const char *labels[LINKS_MAX];
    size_t count;
};

static void add_link(struct ring_of_links *ring, char *url, const char *label)
{
    size_t at = ring->count++ % LINKS_MAX;
    free(ring->urls[at]);
    ring->urls[at] = url;
    ring->labels[at] = label;
}

/* Add the labelled links from *next on that began above `row`. */
static void add_labelled(const struct term *t, int row, size_t *next, struct ring_of_links *ring)
{
    const struct term_requests *requests = term_requests(t);
    for (; *next < requests->link_count; ++*next) {
        const struct term_link *link = &requests->links[*next % COUNT(requests->links)];
        if (row < term_rows(t) && link->row >= term_scrolled(t) + row)
            return;
        add_link(ring, xstrdup(link->url), buf_str(&link->label));
    }
}

/* Collect the last links in the scrollback and on the screen, newest first and without repeats. */
static void collect_links(const struct term *t)
{
    const struct term_requests *requests = term_requests(t);
    struct ring_of_links ring = {0};
    size_t next = requests->link_count - MIN(requests->link_count, COUNT(requests->links));
    for (struct term_pos at = {-term_history(t), 0}; at.row < term_rows(t);) {
        char *link = NULL;
        if (at.col >= term_row(t, at.row)->used) {
            at = (struct term_pos){at.row + 1, 0};
            add_labelled(t, at.row, &next, &ring);
        } else if (link_starts(t, at)) {
            link = read_link(t, &at);
        } else {
            at.col++;
        }
        if (link)
            add_link(&ring, link, "");
    }
    add_labelled(t, term_rows(t), &next, &ring);
    for (size_t i = 0; i < MIN(ring.count, LINKS_MAX); i++) {
        size_t at = (ring.count - 1 - i) % LINKS_MAX;
        OWNED char *link = ring.urls[at];
        if (strv_has(&links.urls, link))
            continue;
        strv_add_owned(&links.labels,
                       text_escaped(streq(ring.labels[at], link) ? "" : ring.labels[at]));
        strv_add(&links.urls, link);
    }
}

/* ---- The view ---- */

/* How much of the selected link fits under the heading. */
static int shown_length(const struct screen *s)
{
    int room = MAX(0, s->rows - 1) * canvas_cols();
    return MIN((int)strlen(links.urls.items[links.selected]), room);
}

static void draw(const struct screen *s)
{
    const char *link = links.urls.items[links.selected];
    const char *label = links.labels.items[links.selected];
    int cols = canvas_cols(), shown = shown_length(s);
    OWNED char *heading = xasprintf("Link %d of %zu%s%s%s", links.selected + 1, links.urls.count,
                                    link[shown] ? " (cut; c copies it all)" : "",
                                    *label ? ", shown as: " : "", label);
    canvas_text(0, 1, cols, STYLE_STRONG, heading);
    for (int at = 0; at < shown; at += cols) {
        OWNED char *piece = xstrndup(link + at, (size_t)MIN(cols, shown - at));
        canvas_text(1 + at / cols, 0, cols, STYLE_PLAIN, piece);
    }
}

/* Curses places each row by itself, so a terminal would copy the rows as separate lines. Print the
 * same characters over them with autowrap on, which tells the terminal that they are one line.
 * Printing ends a selection, so do it again only when the link or the size has changed. */
static void join_rows(const struct screen *s)
{
    if (links.joined_rows == s->rows && links.joined_cols == canvas_cols())
        return;
    OWNED char *text = xasprintf("\0337\033[2H\033[m\033[?7h%.*s\0338\033[?7l", shown_length(s),
                                 links.urls.items[links.selected]);
    tty_send(text);
    links.joined_rows = s->rows;
    links.joined_cols = canvas_cols();
}

static void take_key(struct screen *s, uint32_t key)
{
    if (key == 'c' || key == KEYS_ENTER) {
        requests_set_clipboard(links.urls.items[links.selected]);
        screen_flash(s, "Copied, if your terminal allows it");
        return;
    }
    screen_navigate(s, key, s->rows, &links.selected);
    links.selected = MIN(links.selected, (int)links.urls.count - 1);
    links.joined_cols = 0;
    s->flash_until_ms = 0;
}

static const struct view view = {"q close  c copy  ↓ older  ↑ newer", take_key, .draw = draw,
                                 .after_frame = join_rows, .leaves_mouse = true};

void links_open(struct screen *s)
{
    strv_free(&links.urls);
    strv_free(&links.labels);
    memset(&links, 0, sizeof links);
    collect_links(s->term);
    s->flash_until_ms = 0;
    screen_show(s, links.urls.count ? &view : NULL);
    if (!links.urls.count)
        screen_flash(s, "No link in the output");
}

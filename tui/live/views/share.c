/* tui/live/views/share.c - the views that share a path with the running sandbox: a form, and the
 * offer that a pasted path gets.
 * Promises: only a typed key shares. The offer takes the prefix and +, and not a key that could
 *           answer a question which appears at the same moment. */
#include <ctype.h>
#include <errno.h>
#include <limits.h>

#include "tui/live/views/views.h"
#include "tui/widgets/line_edit.h"

enum {
    LABEL_COL = 3,
    VALUE_COL = 12
};

static char *decode_url(const char *at)
{
    OWNED_BUF path = {0};
    for (; *at; at++) {
        bool coded = *at == '%' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2]);
        buf_putc(&path, (char)(coded ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at));
        at += coded ? 2 : 0;
    }
    return xstrdup(buf_str(&path));
}

/* A path as a terminal or a file manager gives it: bare, quoted for a shell, or as a file: URL. */
static void add_readings(struct strv *paths, const char *text)
{
    text += strspn(text, " \t");
    size_t length = strlen(text);
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    OWNED char *bare = xstrndup(text, length);
    const char *end = bare;
    OWNED char *word = text_take_word(&end);
    if (starts_with(bare, "file://"))
        strv_add_owned(paths, decode_url(bare + strlen("file://")));
    if (!*end && !streq(word, bare))
        strv_add(paths, word);
    strv_add(paths, bare);
}

/* ---- The offer ---- */

static struct {
    struct pane_note note;
    char *paste, *path;
} offer = {.note.title = " Not in the sandbox "};

static bool offer_wants_key(const struct screen *s, uint32_t key)
{
    (void)s;
    return key == KEYS_ESCAPE;
}

static void offer_key(struct screen *s, uint32_t key)
{
    (void)key;
    screen_show(s, NULL);
}

/* The paste waits until now, since an agent reads an image as soon as its path comes. */
static void offer_closed(struct screen *s)
{
    screen_paste(s, offer.paste, strlen(offer.paste));
    free(TAKE(offer.paste));
    free(TAKE(offer.path));
    free(TAKE(offer.note.summary));
    free(TAKE(offer.note.keys));
}

static const struct view offer_view = {"Your paste is waiting", offer_key,
                                       .wants_key = offer_wants_key, .closed = offer_closed,
                                       .note = &offer.note};

bool share_offer(struct screen *s, const char *paste)
{
    OWNED_STRV paths = {0};
    add_readings(&paths, paste);
    for (size_t i = 0; i < paths.count && !s->queue.count && !s->view; i++) {
        if (!s->work->may_copy(s->work->arg, paths.items[i]))
            continue;
        offer.paste = xstrdup(paste);
        offer.path = xstrdup(paths.items[i]);
        offer.note.summary = text_escaped(offer.path);
        offer.note.keys = xasprintf(
            "%s then + give the agent a read-only copy   Esc paste the path alone", s->prefix_name);
        screen_show(s, &offer_view);
        s->flash_until_ms = 0;
    }
    return s->view == &offer_view;
}

/* ---- The form ---- */

static struct {
    struct buf path;
    bool gated, always;
    struct err failure;
} form;

static void draw_choice(int row, const char *label, const char *first, const char *second,
                        bool is_second, const char *key)
{
    canvas_text(row, LABEL_COL, VALUE_COL, STYLE_PLAIN, label);
    canvas_text(row, VALUE_COL, canvas_cols(), is_second ? STYLE_PLAIN : STYLE_BAR, first);
    canvas_text(row, VALUE_COL + 12, canvas_cols(), is_second ? STYLE_BAR : STYLE_PLAIN, second);
    canvas_text(row, VALUE_COL + 40, canvas_cols(), STYLE_FAINT, canvas_cols() >= 70 ? key : "");
}

static void form_draw(const struct screen *s)
{
    OWNED char *path = text_escaped(buf_str(&form.path));
    OWNED_STRV lines = {0};
    canvas_text(0, 1, canvas_cols(), STYLE_STRONG, "Share a file or a folder with the agent");
    if (s->rows < 5)
        return;
    canvas_text(2, LABEL_COL, VALUE_COL, STYLE_PLAIN, "Path");
    int end = canvas_text(2, VALUE_COL + 1, canvas_cols(), STYLE_STRONG,
                          canvas_tail(path, canvas_cols() - VALUE_COL - 3));
    canvas_text(2, end, 1, STYLE_BAR, " ");
    draw_choice(3, "Access", " read-only ", " gated, as the workspace ", form.gated,
                "Tab switches");
    draw_choice(4, "For", " this run ", " always, in this project ", form.always, "↑↓ switch");
    pager_add_field(&lines, LABEL_COL, "", form.failure.text);
    for (int i = 0; i < MIN((int)lines.count, s->rows - 6); i++)
        canvas_text(6 + i, 0, canvas_cols(), STYLE_DANGER, lines.items[i]);
}

static void form_paste(struct screen *s, const char *bytes, size_t count)
{
    (void)s;
    if (form.path.len + count < PATH_MAX && !memchr(bytes, '\0', count))
        buf_add(&form.path, bytes, count);
}

static void submit(struct screen *s)
{
    OWNED_STRV paths = {0};
    add_readings(&paths, buf_str(&form.path));
    for (size_t i = 0; i < paths.count; i++) {
        struct share_request request = {paths.items[i], form.gated ? SHARE_GATED : SHARE_READ_ONLY,
                                        form.always};
        if (s->work->share(s->work->arg, &request, &form.failure)) {
            screen_flash(s, form.failure.text);
            screen_show(s, NULL);
            return;
        }
        if (form.failure.code != ENOENT)
            return;
    }
}

static void form_key(struct screen *s, uint32_t key)
{
    form.failure.text[0] = '\0';
    if (key == KEYS_ENTER && form.path.len)
        submit(s);
    else if (screen_key_cancels(key))
        screen_show(s, NULL);
    else if (key == KEYS_TAB)
        form.gated = !form.gated;
    else if (key == KEYS_UP || key == KEYS_DOWN)
        form.always = !form.always;
    else if (!line_edit(&form.path, key, PATH_MAX - 1))
        err_format(&form.failure, 0, "A path holds at most %d bytes", PATH_MAX - 1);
}

static void form_closed(struct screen *s)
{
    (void)s;
    buf_free(&form.path);
    memset(&form, 0, sizeof form);
}

static const struct view form_view = {"Enter share  Tab access  ↑↓ how long  Esc back", form_key,
                                      form_paste, .draw = form_draw, .closed = form_closed};

void share_open(struct screen *s)
{
    s->flash_until_ms = 0;
    if (s->view != &offer_view) {
        screen_show(s, &form_view);
        return;
    }
    struct err e;
    s->work->share(s->work->arg, &(struct share_request){offer.path, .kind = SHARE_COPY}, &e);
    screen_flash(s, e.text);
    screen_show(s, NULL);
}

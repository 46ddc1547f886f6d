/* tui/term/requests.c - what a program asks of the terminal beyond drawing: to set the clipboard,
 * to show a notification, and to give text a link.
 * Promises: each is only noted, as plain and bounded text. None is passed on, and a request to
 *           read the clipboard gets no answer. */
#include "tui/term/state.h"
#include "util/text.h"

/* Control characters could end the bracketed paste in which the text comes back. */
static void add_printable(struct buf *out, const struct buf *text)
{
    for (size_t at = 0, length = 0; at < text->len; at += length ? length : 1) {
        uint32_t code = 0;
        length = text_decode(text->data + at, text->len - at, &code);
        if (length &&
            (code == '\n' || code == '\t' || (code >= ' ' && (code < 0x7f || code > 0x9f))))
            buf_add(out, text->data + at, length);
    }
}

/* `rest` is SELECTIONS;BASE64. */
static void note_copy(struct term_requests *requests, const char *rest, bool too_long)
{
    const char *data = strchr(rest, ';');
    OWNED_BUF text = {0};
    if (!data || (!too_long && (!text_decode_base64(&text, data + 1) || !text.len)))
        return;
    buf_truncate(&requests->clipboard, 0);
    add_printable(&requests->clipboard, &text);
    requests->copies++;
}

static void note_notification(struct term_requests *requests, int osc, const char *text)
{
    OWNED char *cut = xasprintf("%.200s", text);
    free(requests->notification);
    requests->notification = text_escaped(cut);
    requests->notification_osc = osc;
    requests->notifications++;
}

/* `rest` is METADATA;TEXT, in kitty's protocol. A notification may come in several parts, of which
 * the last with text is kept. */
static void note_kitty_notification(struct term_requests *requests, const char *rest)
{
    const char *text = strchr(rest, ';');
    OWNED char *metadata = text ? xstrndup(rest, (size_t)(text++ - rest)) : NULL;
    OWNED_BUF decoded = {0};
    if (!metadata || !*text ||
        (strstr(metadata, "p=") && !strstr(metadata, "p=title") && !strstr(metadata, "p=body")))
        return;
    if (!strstr(metadata, "e=1"))
        note_notification(requests, 99, text);
    else if (text_decode_base64(&decoded, text))
        note_notification(requests, 99, buf_str(&decoded));
}

/* `rest` is PARAMETERS;URL. An empty URL ends the link. */
static void note_link(struct term *t, const char *rest)
{
    struct term_requests *requests = &t->requests;
    const char *url = rest + strcspn(rest, ";");
    url += *url == ';';
    size_t length = 0;
    while (url[length] > ' ' && url[length] < 0x7f)
        length++;
    t->label = NULL;
    if (!length || url[length] || length > TERM_MAX_LINK)
        return;
    struct term_link *link = &requests->links[(requests->link_count - 1) % COUNT(requests->links)];
    if (!requests->link_count || !streq(link->url, url))
        link = &requests->links[requests->link_count++ % COUNT(requests->links)];
    free(link->url);
    link->url = xstrdup(url);
    link->row = term_scrolled(t) + term_cursor(t).row;
    t->label = &link->label;
    buf_truncate(t->label, 0);
}

void requests_note(struct term *t)
{
    const char *text = t->parser.string;
    if (starts_with(text, "52;"))
        note_copy(&t->requests, text + strlen("52;"), t->parser.malformed);
    else if (starts_with(text, "8;"))
        note_link(t, text + strlen("8;"));
    else if (starts_with(text, "99;"))
        note_kitty_notification(&t->requests, text + strlen("99;"));
    else if (starts_with(text, "777;notify;"))
        note_notification(&t->requests, 777, text + strlen("777;notify;"));
    /* After "9;", a number is a command to the terminal, such as one to show progress. */
    else if (starts_with(text, "9;") && !strchr(";", text[2 + strspn(text + 2, "0123456789")]))
        note_notification(&t->requests, 9, text + strlen("9;"));
}

void requests_free(struct term_requests *requests)
{
    buf_free(&requests->clipboard);
    free(requests->notification);
    for (size_t i = 0; i < COUNT(requests->links); i++) {
        free(requests->links[i].url);
        buf_free(&requests->links[i].label);
    }
}

const struct term_requests *term_requests(const struct term *t)
{
    return &t->requests;
}

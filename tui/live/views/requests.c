/* tui/live/views/requests.c - serve what the agent asks of the terminal: its clipboard, and its
 * notifications.
 * Promises: each sequence is written anew here. Unless the policy allows more, the clipboard is set
 *           only for a typed key, and the person is shown what it got. */
#include "tui/live/views/views.h"
#include "tui/tty/tty.h"

enum {
    NOTIFICATION_GAP_MS = 1000
};

static struct {
    unsigned copies, notifications; /* how many have been served */
    int64_t notified_ms;
    enum verdict clipboard;
} served;

void requests_set_clipboard(const char *text)
{
    OWNED_BUF out = {0};
    buf_puts(&out, "\033]52;c;");
    text_add_base64(&out, text, strlen(text));
    buf_putc(&out, '\a');
    tty_send(out.data);
}

static void flash_about(struct screen *s, const char *what, const struct buf *text)
{
    size_t lines = !ends_with(text->data, "\n");
    for (const char *at = text->data; (at = strchr(at, '\n')); at++)
        lines++;
    OWNED char *line = lines > 1 ? xasprintf("%s %zu lines: %.200s", what, lines, text->data)
                                 : xasprintf("%s: %.200s", what, text->data);
    screen_flash(s, line);
}

void requests_copy(struct screen *s)
{
    const struct term_requests *requests = term_requests(s->term);
    if (served.clipboard == VERDICT_DENY) {
        screen_flash(s, "Not copied: the policy says `clipboard deny`");
    } else if (!requests->copies) {
        screen_flash(s, "The agent has not asked to copy anything");
    } else if (!requests->clipboard.len) {
        screen_flash(s, "Not copied: the agent's text is over 750 kB, or is no text");
    } else {
        requests_set_clipboard(requests->clipboard.data);
        flash_about(s, "Copied", &requests->clipboard);
    }
}

/* The text says whose it is. That also keeps it from passing for a command to the terminal. */
static void notify(const struct term_requests *requests)
{
    int osc = requests->notification_osc;
    OWNED char *out = xasprintf("\033]%d;%sagent: %s\033\\", osc,
                                osc == 777  ? "notify;"
                                : osc == 99 ? ";"
                                            : "",
                                requests->notification);
    tty_send(out);
}

void requests_serve(struct screen *s, enum verdict clipboard)
{
    const struct term_requests *requests = term_requests(s->term);
    served.clipboard = clipboard;
    if (served.notifications != requests->notifications &&
        (!served.notified_ms || clock_steady_ms() - served.notified_ms >= NOTIFICATION_GAP_MS)) {
        notify(requests);
        served.notified_ms = clock_steady_ms();
    }
    served.notifications = requests->notifications;
    if (served.copies == requests->copies)
        return;
    served.copies = requests->copies;
    if (clipboard != VERDICT_ASK || !requests->clipboard.len) {
        requests_copy(s);
        return;
    }
    OWNED char *what = xasprintf("%s c copies", s->prefix_name);
    flash_about(s, what, &requests->clipboard);
}

#include "tui/live/paste.h"

#include <limits.h>

#include "tui/live/views/views.h"

static bool may_be_path(const struct buf *text)
{
    const char *start = buf_str(text);
    start += strspn(start, " '\"");
    return text->len < PATH_MAX && strlen(buf_str(text)) == text->len &&
           (strchr("/~", *start) ||
            strncmp(start, "file://", MIN(strlen(start), strlen("file://"))) == 0);
}

bool paste_take(struct paste *paste, struct screen *s, const struct input *in)
{
    if (!paste->holding) {
        paste->holding = !s->view && in->type == INPUT_PASTE_MARKER &&
                         in->count == strlen(KEYS_PASTE_START) &&
                         memcmp(in->bytes, KEYS_PASTE_START, in->count) == 0;
        return paste->holding;
    }
    if (in->type == INPUT_PASTE) {
        buf_add(&paste->text, in->bytes, in->count);
        if (may_be_path(&paste->text))
            return true;
        buf_puts(&s->for_agent, term_modes(s->term)->paste ? KEYS_PASTE_START : "");
        buf_add(&s->for_agent, paste->text.data, paste->text.len);
    } else if (!share_offer(s, buf_str(&paste->text))) {
        screen_paste(s, paste->text.data, paste->text.len);
    }
    paste->holding = false;
    buf_free(&paste->text);
    return true;
}

/* The two answers that take more than one key. The pane draws them. They stay open when their
 * question goes away, so that the rest of the typing does not fall through to the agent. */
#include <limits.h>
#include <wchar.h>

#include "tui/live/ui.h"

enum {
    MAX_MESSAGE = 500
};

static bool is_cancel(uint32_t key)
{
    return key == KEYS_ESCAPE || key == (KEYS_CTRL | 'c');
}

static void rule_key(struct tui *tui, uint32_t key)
{
    const struct question *question = queue_find(&tui->queue, tui->aim.id);
    size_t *suggestion = &tui->draft.suggestion;
    if (key == KEYS_ENTER)
        command_answer(tui, tui->draft);
    else if (is_cancel(key) || key == 'q')
        view_open(tui, NULL);
    else if ((key == KEYS_UP || key == KEYS_RIGHT) && question)
        *suggestion += *suggestion + 1 < question->suggestions.count;
    else if (key == KEYS_DOWN || key == KEYS_LEFT)
        *suggestion -= *suggestion > 0;
}

const struct view view_rule = {"Enter save  ↑ widen ↓ narrow  Esc back", NULL, rule_key};

void prompt_paste(struct tui *tui, const char *bytes, size_t count)
{
    if (tui->message.len + count > MAX_MESSAGE) {
        frame_flash(tui, "A message holds at most 500 bytes");
        return;
    }
    for (size_t i = 0; i < count; i++)
        buf_putc(&tui->message, (char)((unsigned char)bytes[i] < ' ' ? ' ' : bytes[i]));
}

static void erase_character(struct buf *text)
{
    size_t length = text->len;
    while (length > 0 && (text->data[--length] & 0xc0) == 0x80)
        continue;
    buf_truncate(text, length);
}

static void message_key(struct tui *tui, uint32_t key)
{
    if (key == KEYS_ENTER) {
        tui->draft.message = tui->message.len ? tui->message.data : NULL;
        command_answer(tui, tui->draft);
    } else if (is_cancel(key)) {
        view_open(tui, NULL);
    } else if (key == KEYS_BACKSPACE) {
        erase_character(&tui->message);
    } else if (key == (KEYS_CTRL | 'u')) {
        buf_truncate(&tui->message, 0);
    } else if (key >= ' ' && key < KEYS_UP) {
        char bytes[MB_LEN_MAX];
        size_t count = wcrtomb(bytes, (wchar_t)key, &(mbstate_t){0});
        if (count <= sizeof bytes)
            prompt_paste(tui, bytes, count);
    }
}

const struct view view_message = {"Enter deny and send  Esc back", NULL, message_key};

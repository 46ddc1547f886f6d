#include "tui/widgets/line_edit.h"

#include <limits.h>
#include <wchar.h>

#include "tui/tty/keys.h"

bool line_edit(struct buf *text, uint32_t key, size_t max_bytes)
{
    if (key == KEYS_BACKSPACE) {
        size_t length = text->len;
        while (length > 0 && (text->data[--length] & 0xc0) == 0x80) /* a continuation byte */
            continue;
        buf_truncate(text, length);
    } else if (key == (KEYS_CTRL | 'u')) {
        buf_truncate(text, 0);
    } else if (key >= ' ' && key < KEYS_UP) {
        char bytes[MB_LEN_MAX];
        size_t count = wcrtomb(bytes, (wchar_t)key, &(mbstate_t){0});
        if (count > sizeof bytes) /* not a character */
            return true;
        if (text->len + count > max_bytes)
            return false;
        buf_add(text, bytes, count);
    }
    return true;
}

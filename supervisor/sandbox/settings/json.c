#include "supervisor/sandbox/settings/json.h"

#include "util/buf.h"

json_t *settings_json_read(const char *text)
{
    OWNED_BUF strict = {0};
    size_t comma = 0; /* where the last comma is, while only space has followed it */
    bool in_string = false;
    for (const char *at = text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0); *at; at++) {
        if (!in_string && (starts_with(at, "//") || starts_with(at, "/*"))) {
            const char *end = strstr(at + 2, at[1] == '/' ? "\n" : "*/");
            if (!end)
                break;
            at = end + (*end == '*');
            continue;
        }
        if (comma && strchr("]}", *at))
            strict.data[comma] = ' ';
        if (!strchr(" \t\r\n", *at))
            comma = !in_string && *at == ',' ? strict.len : 0;
        in_string ^= *at == '"';
        if (in_string && *at == '\\' && at[1])
            buf_putc(&strict, *at++);
        buf_putc(&strict, *at);
    }
    return json_loadb(buf_str(&strict), strict.len, 0, NULL);
}

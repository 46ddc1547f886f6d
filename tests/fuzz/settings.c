/* tests/fuzz/settings.c - fuzz the filter and the merge of settings files. The first byte chooses
 * the format, and form feeds part the base, the host's text and the copy that was edited inside. */
#include "tests/fuzz/fuzz.h"

#include "supervisor/sandbox/settings/filter.h"
#include "supervisor/sandbox/settings/lines.h"
#include "supervisor/sandbox/settings/merge.h"

static void check_parts_are_whole(enum settings_format format, const char *text)
{
    OWNED_PARTS parts = {0};
    OWNED_BUF joined = {0};
    parts_read(&parts, format, text);
    for (size_t i = 0; i < parts.count; i++)
        buf_puts(&joined, parts.items[i].text);
    text += starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    assert(starts_with(buf_str(&joined), text) && joined.len <= strlen(text) + 1);
}

static void filter_with(const char *name, const char *text, char *pattern)
{
    struct strv only = {&pattern, pattern != NULL, 0};
    OWNED_FILTER filter = {.only = &only, .without = &(struct strv){0}};
    OWNED_BUF copy = {0};
    buf_puts(&copy, text);
    settings_filter(&filter, name, &copy);
    assert(filter.names.count == filter.values.count);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"rc", "a.conf", "a.toml", "a.yml", "a.json", "a.xml"};
    if (size == 0)
        return 0;
    const char *name = names[data[0] % COUNT(names)];
    OWNED char *all = xstrndup((const char *)data + 1, size - 1);
    if (settings_format_of(name) < FORMAT_JSON)
        check_parts_are_whole(settings_format_of(name), all);
    filter_with(name, all, NULL);
    filter_with(name, all, "*a*");

    char *rest = all;
    const char *base = strsep(&rest, "\f"), *host = strsep(&rest, "\f");
    OWNED_BUF inside = {0};
    OWNED_STRV differing = {0};
    buf_puts(&inside, rest ? rest : "");
    if (host && !settings_merge(name, base, host, &inside, &differing))
        assert(streq(buf_str(&inside), rest ? rest : ""));
    return 0;
}

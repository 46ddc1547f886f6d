#include "supervisor/sandbox/settings/filter.h"

#include <fnmatch.h>

#include "policy/tables/table.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "supervisor/sandbox/settings/json.h"
#include "supervisor/sandbox/settings/lines.h"

#define NAME_SHOWN_MAX 100
#define DISTINCT_MAX 100
#define XML_DEPTH_MAX 32

USE_TABLE(login_settings);

static void note(struct strv *list, const char *name)
{
    OWNED_BUF shown = {0};
    buf_puts(&shown, name);
    credential_strip_urls(&shown);
    buf_truncate(&shown, shown.len < NAME_SHOWN_MAX ? shown.len : NAME_SHOWN_MAX);
    /* A notice spells out only the first few names, so a later one may be counted twice. */
    struct strv first = {list->items, list->count < DISTINCT_MAX ? list->count : DISTINCT_MAX, 0};
    if (!strv_has(&first, buf_str(&shown)))
        strv_add(list, buf_str(&shown));
}

static void note_kept(struct settings_filter *filter, const char *name, const char *value)
{
    strv_add(&filter->names, name);
    strv_add(&filter->values, value);
}

/* Tools take _ and - in a name alike. */
static char *with_dashes(const char *name)
{
    char *copy = xstrdup(name);
    for (char *at = copy; (at = strchr(at, '_'));)
        *at = '-';
    return copy;
}

/* A name that starts with // holds a URL, in which a wildcard could match any word by chance. Only
 * a pattern that starts alike applies to it. */
static bool matches(const struct strv *patterns, const char *name)
{
    OWNED char *plain = with_dashes(name);
    for (size_t i = 0; i < patterns->count; i++) {
        if (starts_with(name, "//") && !starts_with(patterns->items[i], "//"))
            continue;
        OWNED char *pattern = with_dashes(patterns->items[i]);
        if (fnmatch(pattern, plain, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

bool settings_filter_lists(const struct settings_filter *filter, const char *name)
{
    return !filter->only->count || matches(filter->only, name);
}

/* Whether the value is just ${NAME}, for a variable that the person has passed in. */
static bool refers_to_passed(const struct settings_filter *filter, const char *value)
{
    value += strspn(value, "\"'");
    if (!starts_with(value, "${"))
        return false;
    OWNED char *name = xstrndup(value + 2, strcspn(value + 2, "}"));
    const char *rest = value + 2 + strlen(name);
    return filter->passed && !rest[strspn(rest, "}\"' \n")] && strv_has(filter->passed, name);
}

bool settings_filter_one(struct settings_filter *filter, const char *name, struct buf *text)
{
    if (matches(filter->without, name))
        return false;
    const char *dot = strrchr(name, '.'), *key = dot ? dot + 1 : name;
    bool listed = settings_filter_lists(filter, name),
         by_reference = refers_to_passed(filter, buf_str(text));
    if (!listed && !by_reference) {
        bool logs_in = table_matches(table_login_settings, name, FNM_CASEFOLD);
        note(logs_in ? &filter->credentials : &filter->unlisted, name);
        return false;
    }
    bool stripped = credential_strip_urls(text);
    OWNED char *line = xasprintf("%s = %s", key, buf_str(text));
    bool secret = credential_is_in_line(line) || credential_is_in_script(buf_str(text));
    OWNED char *what = xasprintf("%s%s", secret ? "" : "the login in ", name);
    if (secret || stripped)
        note(&filter->credentials, what);
    if (!secret)
        note_kept(filter, name, buf_str(text));
    return !secret;
}

/* ---- JSON ---- */

/* Returns whether `value`, the member `key`, must be removed. jansson's parser has bounded the
 * depth of the recursion. */
static bool filter_json(struct settings_filter *filter, const char *name, const char *key,
                        json_t *value, bool listed)
{
    listed |= *name ? settings_filter_lists(filter, name) : !filter->only->count;
    if (!listed && !json_is_object(value))
        return true;
    if (json_is_string(value) && credential_is_setting(key, json_string_value(value))) {
        note(&filter->credentials, name);
        return !filter->masked || json_string_set(value, CREDENTIAL_MASK) < 0;
    }
    if (json_is_string(value))
        note_kept(filter, name, json_string_value(value));
    for (size_t i = json_array_size(value); i-- > 0;) {
        /* As in ["--api-key", "VALUE"] */
        const char *flag = i ? json_string_value(json_array_get(value, i - 1)) : NULL;
        if (filter_json(filter, name, flag && *flag == '-' ? flag : "", json_array_get(value, i),
                        true))
            json_array_set_new(value, i, json_string(""));
    }
    const char *inner;
    json_t *member;
    void *next;
    json_object_foreach_safe(value, next, inner, member)
    {
        OWNED char *path = xasprintf("%s%s%s", name, *name ? "." : "", inner);
        if (strv_has(filter->without, inner) || filter_json(filter, path, inner, member, listed))
            json_object_del(value, inner);
    }
    return !listed && !json_object_size(value);
}

/* ---- XML ---- */

/* Only elements that hold nothing but text are settings. Attributes are left out. */
static void filter_xml(struct settings_filter *filter, const char *at, struct buf *out)
{
    OWNED_STRV open = {0};
    size_t written = 0; /* how many of the open elements are in the output */
    const char *content = NULL;
    while ((at = strchr(at, '<')) && open.count < XML_DEPTH_MAX) {
        const char *end = strstr(at, starts_with(at, "<!--")  ? "-->"
                                     : starts_with(at, "<![") ? "]]>"
                                                              : ">");
        if (!end)
            break;
        if (at[1] == '/' && open.count) {
            OWNED char *name = strv_join(&open, ".");
            OWNED_BUF value = {0};
            buf_add(&value, content ? content : at, content ? (size_t)(at - content) : 0);
            if (content && settings_filter_one(filter, name, &value)) {
                while (written < open.count)
                    buf_printf(out, "<%s>", open.items[written++]);
                buf_puts(out, buf_str(&value));
            }
            OWNED char *closed = TAKE(open.items[open.count - 1]);
            if (written == open.count--)
                buf_printf(out, "</%s>\n", closed);
            written = written < open.count ? written : open.count;
        }
        content = NULL;
        if (!strchr("/!?", at[1]) && end[-1] != '/') {
            strv_add_owned(&open, xstrndup(at + 1, strcspn(at + 1, " \t\r\n>")));
            content = end + 1;
        }
        at = end;
    }
}

/* ---- Lines ---- */

/* NOLINTNEXTLINE(misc-no-recursion): once for each heading above */
static void write_headings(struct parts *parts, size_t heading, struct buf *out)
{
    if (heading == SIZE_MAX || !parts->items[heading].bare)
        return;
    OWNED char *line = TAKE(parts->items[heading].bare);
    write_headings(parts, parts->items[heading].heading, out);
    buf_puts(out, line);
}

static void keep_listed(struct settings_filter *filter, struct parts *parts, struct buf *out)
{
    for (struct part *part = parts->items; part < parts->items + parts->count; part++) {
        if (!part->name || ends_with(part->name, "."))
            continue;
        OWNED_BUF value = {0};
        OWNED_BUF name = {0};
        buf_puts(&value, part->bare + part->value);
        buf_puts(&name, part->name);
        if (credential_strip_urls(&name)) {
            note(&filter->credentials, part->name);
        } else if (settings_filter_one(filter, part->name, &value)) {
            write_headings(parts, part->heading, out);
            buf_printf(out, "%.*s%s", (int)part->value, part->bare, buf_str(&value));
        }
    }
}

/* A file of unknown settings keeps its comments, and loses a setting only for a credential. */
static void drop_credentials(struct settings_filter *filter, const struct parts *parts,
                             struct buf *out)
{
    const char *block = NULL; /* the name of a YAML heading that is being left out */
    for (const struct part *part = parts->items; part < parts->items + parts->count; part++) {
        if (block && (!part->name || starts_with(part->name, block)))
            continue;
        bool is_heading = part->name && ends_with(part->name, ".");
        bool starts_block = credential_starts_block(part->text + strspn(part->text, " \t"));
        block = starts_block && is_heading ? part->name : NULL;
        if (starts_block || credential_is_in_line(part->text)) {
            note(&filter->credentials, part->name ? part->name : "a comment");
            continue;
        }
        buf_puts(out, part->text);
        if (part->name && !is_heading)
            note_kept(filter, part->name, part->bare + part->value);
    }
}

void settings_filter(struct settings_filter *filter, const char *path, struct buf *text)
{
    enum settings_format format = settings_format_of(path);
    OWNED char *old = text->len ? buf_take(text) : xstrdup("");
    json_auto_t *json = format == FORMAT_JSON ? settings_json_read(old) : NULL;
    if (json) {
        json_auto_t *strict = json_loads(old, 0, NULL); /* a comment could hold a credential */
        filter_json(filter, "", "", json, false);
        OWNED char *fresh = json_equal(json, strict) ? TAKE(old) : json_dumps(json, JSON_INDENT(2));
        buf_puts(text, fresh ? fresh : "{}");
    } else if (format == FORMAT_XML && filter->only->count) {
        filter_xml(filter, old, text);
    } else {
        OWNED_PARTS parts = {0};
        parts_read(&parts, format < FORMAT_JSON ? format : FORMAT_PLAIN, old);
        if (filter->only->count)
            keep_listed(filter, &parts, text);
        else
            drop_credentials(filter, &parts, text);
    }
}

void settings_filter_free(struct settings_filter *filter)
{
    strv_free(&filter->credentials);
    strv_free(&filter->unlisted);
    strv_free(&filter->names);
    strv_free(&filter->values);
}

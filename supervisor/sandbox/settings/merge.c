#include "supervisor/sandbox/settings/merge.h"

#include "supervisor/sandbox/settings/json.h"
#include "supervisor/sandbox/settings/lines.h"

#define PARTS_MAX 5000 /* the work grows with the square of this */

static bool same_json(const json_t *a, const json_t *b)
{
    return a == b || json_equal(a, b);
}

/* jansson's parser has bounded the depth of the recursion. */
static void merge_json(const char *name, json_t *base, json_t *host, json_t *inside,
                       struct strv *differing)
{
    const char *key;
    json_t *value;
    json_auto_t *keys = json_object();
    json_object_update(keys, base);
    json_object_update(keys, host);
    json_object_foreach(keys, key, value)
    {
        json_t *was = json_object_get(base, key), *theirs = json_object_get(host, key);
        json_t *ours = json_object_get(inside, key);
        OWNED char *path = xasprintf("%s%s", name, key);
        OWNED char *prefix = xasprintf("%s.", path);
        if (same_json(ours, was) && theirs)
            json_object_set(inside, key, theirs);
        else if (same_json(ours, was))
            json_object_del(inside, key);
        else if (json_is_object(ours) && json_is_object(value))
            merge_json(prefix, was, theirs, ours, differing);
        else if (!same_json(ours, theirs))
            strv_add(differing, path);
    }
}

/* The part with the same name as `part` of `from`. Of several, the first matches the first. */
static struct part *counterpart(const struct parts *in, const struct parts *from,
                                const struct part *part)
{
    size_t earlier = 0;
    for (const struct part *each = from->items; each < part; each++)
        earlier += each->name && streq(each->name, part->name);
    for (struct part *each = in->items; each < in->items + in->count; each++)
        if (each->name && streq(each->name, part->name) && earlier-- == 0)
            return each;
    return NULL;
}

static bool same_part(const struct part *a, const struct part *b)
{
    return a && b ? streq(a->bare + a->value, b->bare + b->value) : a == b;
}

static void set_text(struct part *part, char *text)
{
    free(part->text);
    part->text = text;
}

/* A new setting goes right below its heading, or at the very top if it has none. */
static void merge_parts(const struct parts *base, const struct parts *host, struct parts *inside,
                        struct buf *out, struct strv *differing)
{
    OWNED_BUF tail = {0};
    size_t tail_heading = SIZE_MAX;
    for (const struct part *was = base->items; was < base->items + base->count; was++) {
        struct part *ours = was->name && !ends_with(was->name, ".") && !counterpart(host, base, was)
                                ? counterpart(inside, base, was)
                                : NULL;
        if (ours && same_part(ours, was))
            set_text(ours, xstrdup(""));
    }
    for (const struct part *theirs = host->items; theirs < host->items + host->count; theirs++) {
        if (!theirs->name || ends_with(theirs->name, "."))
            continue;
        struct part *ours = counterpart(inside, host, theirs);
        const struct part *heading =
            theirs->heading == SIZE_MAX ? NULL : &host->items[theirs->heading];
        struct part *above = heading ? counterpart(inside, host, heading) : NULL;
        if (same_part(ours, theirs))
            continue;
        if (!same_part(ours, counterpart(base, host, theirs))) {
            strv_add(differing, theirs->name);
        } else if (ours) {
            set_text(ours, xstrdup(theirs->text));
        } else if (above) {
            set_text(above, xasprintf("%s%s", above->text, theirs->text));
        } else if (heading) {
            buf_printf(&tail, "%s%s", tail_heading == theirs->heading ? "" : heading->text,
                       theirs->text);
            tail_heading = theirs->heading;
        } else {
            buf_puts(out, theirs->text);
        }
    }
    /* A heading that came from the host goes with its last setting. */
    for (size_t i = 0; i < inside->count; i++) {
        const struct part *part = &inside->items[i];
        bool needed = !part->name || !ends_with(part->name, ".") ||
                      counterpart(host, inside, part) || !counterpart(base, inside, part);
        for (size_t k = i + 1; !needed && k < inside->count; k++)
            needed =
                inside->items[k].heading == i && inside->items[k].name && *inside->items[k].text;
        buf_puts(out, needed ? part->text : "");
    }
    buf_puts(out, buf_str(&tail));
}

static bool merge_lines(enum settings_format format, const char *base, const char *host,
                        struct buf *inside, struct strv *differing)
{
    if (parts_count_lines(base) + parts_count_lines(host) + parts_count_lines(buf_str(inside)) >
        PARTS_MAX)
        return false;
    OWNED_PARTS was = {0};
    OWNED_PARTS theirs = {0};
    OWNED_PARTS ours = {0};
    parts_read(&was, format, base);
    parts_read(&theirs, format, host);
    parts_read(&ours, format, buf_str(inside));
    buf_truncate(inside, 0);
    merge_parts(&was, &theirs, &ours, inside, differing);
    return true;
}

bool settings_merge(const char *path, const char *base, const char *host, struct buf *inside,
                    struct strv *differing)
{
    enum settings_format format = settings_format_of(path);
    if (strlen(buf_str(inside)) != inside->len)
        return false;
    if (format != FORMAT_JSON)
        return format <= FORMAT_TOML && merge_lines(format, base, host, inside, differing);
    json_auto_t *was = settings_json_read(*base ? base : "{}");
    json_auto_t *theirs = settings_json_read(*host ? host : "{}");
    json_auto_t *ours = settings_json_read(buf_str(inside));
    json_auto_t *before = json_deep_copy(ours);
    if (!json_is_object(was) || !json_is_object(theirs) || !json_is_object(ours))
        return false;
    merge_json("", was, theirs, ours, differing);
    OWNED char *merged = json_equal(before, ours) ? NULL : json_dumps(ours, JSON_INDENT(2));
    if (merged) {
        buf_truncate(inside, 0);
        buf_puts(inside, merged);
    }
    return true;
}

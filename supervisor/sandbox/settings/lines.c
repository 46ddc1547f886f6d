#include "supervisor/sandbox/settings/lines.h"

#include <fnmatch.h>

#include "policy/tables/table.h"
#include "util/buf.h"

#define BLANKS " \t\r\n"

USE_TABLE(settings_formats);

enum settings_format settings_format_of(const char *path)
{
    static const char *const names[] = {
        [FORMAT_INI] = "ini",   [FORMAT_TOML] = "toml", [FORMAT_YAML] = "yaml",
        [FORMAT_JSON] = "json", [FORMAT_XML] = "xml",
    };
    TABLE_EACH (row, table_settings_formats)
        if (fnmatch(row->cells[0], path, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
            for (size_t i = FORMAT_INI; i < COUNT(names); i++)
                if (streq(row->cells[1], names[i]))
                    return (enum settings_format)i;
    return FORMAT_PLAIN;
}

static const char *next_line(const char *at)
{
    at = strchrnul(at, '\n');
    return at + (*at == '\n');
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

/* Past the string that begins at `at`. One that is not closed ends with its line. */
static const char *skip_string(const char *at)
{
    const char mark[] = {*at, *at, *at, '\0'};
    bool is_long = starts_with(at, mark);
    for (at += is_long ? 3 : 1; *at && (is_long || *at != '\n'); at++) {
        if (*at == '\\' && *mark == '"' && at[1])
            at++;
        else if (is_long ? starts_with(at, mark) : *at == *mark)
            return at + (is_long ? 3 : 1);
    }
    return at;
}

/* Adds the rest of a line to `bare`, without its comment, and returns the next line. In TOML a line
 * goes on while a bracket is open, and so does the first line of a setting in YAML. */
static const char *take_line(const char *at, enum settings_format format, struct buf *bare)
{
    bool toml = format == FORMAT_TOML;
    bool may_flow = format == FORMAT_YAML && !bare->len;
    char last = ' ';
    for (int depth = 0; *at && (*at != '\n' || depth > 0); last = at[-1]) {
        const char *end = at + 1;
        if ((*at == '#' || (*at == ';' && format == FORMAT_PLAIN)) &&
            (toml || strchr(" \t", last))) {
            at = strchrnul(at, '\n');
            continue;
        }
        if (strchr("\"'", *at) && (toml || strchr(depth ? " \t\n{[,:" : " \t=", last)))
            end = skip_string(at);
        else if (toml || depth ||
                 (may_flow && strchr("[{", *at) && bare->len >= 2 &&
                  streq(bare->data + bare->len - 2, ": ")))
            depth += strchr("[{", *at) ? 1 : strchr("]}", *at) ? -1 : 0;
        if (*at != '\r')
            buf_add(bare, at, (size_t)(end - at));
        at = end;
    }
    buf_putc(bare, '\n');
    return next_line(at);
}

/* Adds a key or a heading to `name`, up to one of the bytes `ends`. Returns that place. */
static const char *take_key(const char *at, const char *ends, struct buf *name)
{
    while (*at && *at != '\n' && !strchr(ends, *at)) {
        const char *end = strchr("\"'", *at) ? skip_string(at) : at + 1;
        for (; at < end; at++)
            if (!strchr("\"' \t[", *at))
                buf_putc(name, *at);
    }
    return at;
}

/* A key in YAML may hold colons, as in :sources: or a URL. A space follows the one that ends it. */
static const char *take_yaml_key(const char *at, struct buf *name)
{
    size_t before = name->len;
    const char *end = take_key(at, ":", name);
    while (*end == ':' && !strchr(" \t\n", end[1])) {
        buf_putc(name, ':');
        end = take_key(end + 1, ":", name);
    }
    if (*end == ':')
        return end;
    buf_truncate(name, before);
    return take_key(at, ":", name);
}

/* In YAML, a setting is below the nearest heading that is indented less. */
static size_t heading_above(const struct parts *parts, size_t heading, const char *line)
{
    while (heading != SIZE_MAX && indent_of(parts->items[heading].text) >= indent_of(line))
        heading = parts->items[heading].heading;
    return heading;
}

static bool is_blank(const char *line)
{
    return strchr("\r\n#;", line[indent_of(line)]) ||
           (starts_with(line, "---") && strchr("\r\n", line[3]));
}

/* Whether the next line that is not blank is a key below this one, which has no value. */
static bool starts_mapping(const char *line, const char *value, const char *next)
{
    while (*next && is_blank(next))
        next = next_line(next);
    return is_blank(value) && indent_of(next) > indent_of(line) &&
           !strchr("-{[", next[indent_of(next)]);
}

/* The first line from `next` on that is not blank, if it goes on with the value of `line`. */
static const char *continuation(enum settings_format format, const char *line, const char *next)
{
    while (*next && is_blank(next))
        next = next_line(next);
    bool continues =
        *next &&
        ((format == FORMAT_YAML && starts_with(next + indent_of(next), "- ")) ||
         ((format == FORMAT_YAML || format == FORMAT_INI) && indent_of(next) > indent_of(line)));
    return continues ? next : NULL;
}

/* Fills in a part, whose `heading` is the last one so far. Returns where the next part begins. */
static const char *read_part(const struct parts *parts, struct part *part,
                             enum settings_format format, const char *line)
{
    static const char *const key_ends[] = {
        [FORMAT_PLAIN] = "= \t", [FORMAT_INI] = "=:", [FORMAT_TOML] = "="};
    OWNED_BUF name = {0};
    OWNED_BUF bare = {0};
    const char *next = take_line(line, format, &bare), *start = bare.data + indent_of(bare.data);
    if (format == FORMAT_PLAIN && starts_with(start, "export "))
        start += strlen("export ");
    bool is_heading = format != FORMAT_YAML && *start == '[';
    part->heading = is_heading              ? SIZE_MAX
                    : format == FORMAT_YAML ? heading_above(parts, part->heading, line)
                                            : part->heading;
    if (part->heading != SIZE_MAX)
        buf_printf(&name, "%.*s", HEADING_BYTES_MAX, parts->items[part->heading].name);
    const char *value = format == FORMAT_YAML
                            ? take_yaml_key(start, &name)
                            : take_key(start, is_heading ? "]" : key_ends[format], &name);
    value += strspn(value, "=: \t");
    part->value = (size_t)(value - bare.data);
    is_heading |= format == FORMAT_YAML && starts_mapping(line, value, next);
    for (const char *more; !is_heading && (more = continuation(format, line, next));)
        while (next <= more)
            next = take_line(next, format, &bare);
    part->name = xasprintf("%s%s", buf_str(&name), is_heading ? "." : "");
    part->bare = buf_take(&bare);
    return next;
}

size_t parts_count_lines(const char *text)
{
    size_t lines = 0;
    for (const char *at = text; *at; at = next_line(at))
        lines++;
    return lines;
}

void parts_read(struct parts *parts, enum settings_format format, const char *text)
{
    size_t heading = SIZE_MAX;
    parts->items = xcalloc(parts_count_lines(text) + 1, sizeof *parts->items);
    for (const char *at = text + (starts_with(text, "\xef\xbb\xbf") ? 3 : 0), *next; *at;
         at = next) {
        struct part part = {.heading = heading};
        next = is_blank(at) ? next_line(at) : read_part(parts, &part, format, at);
        part.text = xasprintf("%.*s%s", (int)(next - at), at, next[-1] == '\n' ? "" : "\n");
        bool opens = part.name && ends_with(part.name, ".") &&
                     (format == FORMAT_YAML || part.heading == SIZE_MAX); /* only YAML's nest */
        heading = opens ? parts->count : part.heading;
        parts->items[parts->count++] = part;
    }
}

/* The comma or the brace that ends the member's value at `at`, or the end of the text. */
static const char *skip_value(const char *at)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(",}", *at));) {
        depth += strchr("[{", *at) ? 1 : strchr("]}", *at) ? -1 : 0;
        at = strchr("\"'", *at) ? skip_string(at) : at + 1;
    }
    return at;
}

bool parts_read_inline(struct parts *parts, const char *value)
{
    const char *at = value + strspn(value, BLANKS);
    if (*at != '{')
        return false;
    while (*at && *at != '}') {
        const char *start = at + 1 + strspn(at + 1, BLANKS);
        if (*(at = start) == '}')
            break;
        OWNED_BUF name = {0};
        const char *sign = take_key(start, "=:,}", &name);
        if (*sign != '=' && *sign != ':')
            return false;
        const char *end = at = skip_value(sign + 1);
        while (strchr(BLANKS, end[-1]))
            end--;
        char *bare = xstrndup(start, (size_t)(end - start));
        size_t offset = (size_t)(sign + 1 - start);
        parts->items = xreallocarray(parts->items, parts->count + 1, sizeof *parts->items);
        parts->items[parts->count++] = (struct part){
            NULL, xstrdup(buf_str(&name)), bare, offset + strspn(bare + offset, BLANKS), SIZE_MAX};
    }
    return *at && !at[1 + strspn(at + 1, BLANKS)];
}

void parts_free(struct parts *parts)
{
    for (size_t i = 0; i < parts->count; i++) {
        free(parts->items[i].text);
        free(parts->items[i].name);
        free(parts->items[i].bare);
    }
    free(parts->items);
}

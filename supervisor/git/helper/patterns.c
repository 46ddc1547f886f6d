/* supervisor/git/helper/patterns.c - parse and match the patterns of gitignore(5).
 * libgit2 cannot do this for us: it applies only the rules that are on the disk, and ignore.c must
 * apply earlier ones too. */
#include <fnmatch.h>

#include "supervisor/git/helper/helper.h"

struct pattern {
    struct strv parts; /* the globs between the slashes */
    bool negated;      /* it began with "!" */
    bool folders_only; /* it ended in "/" */
    bool anchored;     /* it matches a whole path, and not just the last name */
};

/* The length without a final CR, and without trailing spaces that no backslash protects. */
static size_t trimmed_length(const char *line, size_t length)
{
    size_t keep = 0;
    if (length && line[length - 1] == '\r')
        length--;
    for (size_t i = 0; i < length; i++) {
        if (line[i] == '\\' && i + 1 < length)
            keep = ++i + 1;
        else if (line[i] != ' ')
            keep = i + 1;
    }
    return keep;
}

static void add_line(struct patterns *patterns, char *line)
{
    struct pattern p = {.negated = line[0] == '!', .folders_only = ends_with(line, "/")};
    if (p.folders_only)
        line[strlen(line) - 1] = 0;
    line += p.negated;
    p.anchored = strchr(line, '/');
    line += line[0] == '/';
    bool takes_all = p.anchored && (streq(line, "**") || ends_with(line, "/**"));
    while (line)
        strv_add(&p.parts, strsep(&line, "/"));
    /* A final ** matches what is inside a folder but not the folder, so it needs one more name. */
    if (takes_all)
        strv_add(&p.parts, "*");
    patterns->items[patterns->count++] = p;
}

void patterns_parse(struct patterns *patterns, const char *text)
{
    for (size_t i = 0; i < patterns->count; i++)
        strv_free(&patterns->items[i].parts);
    free(patterns->items);

    size_t lines = 1;
    for (const char *at = text; *at; at++)
        lines += *at == '\n';
    *patterns = (struct patterns){.items = xcalloc(lines, sizeof(struct pattern))};
    if (starts_with(text, "\xef\xbb\xbf")) /* a byte order mark */
        text += 3;
    while (*text) {
        size_t length = strcspn(text, "\n");
        OWNED char *line = xstrndup(text, trimmed_length(text, length));
        if (line[0] && line[0] != '#')
            add_line(patterns, line);
        text += length + (text[length] == '\n');
    }
}

/* Comparing the first byte spares most calls of fnmatch. */
static bool name_matches(const char *part, const char *name)
{
    bool starts_plain = part[0] != '*' && part[0] != '?' && part[0] != '[' && part[0] != '\\';
    return (!starts_plain || part[0] == name[0]) && fnmatch(part, name, 0) == 0;
}

/* After a mismatch, only the latest ** is given one more name. That finds every match, and bounds
 * the work by the number of parts times the number of names, whatever the agent wrote. */
static bool path_matches(const struct strv *parts, char *const *names, size_t count)
{
    size_t part = 0, name = 0, retry_part = 0, retry_name = 0;
    while (name < count) {
        if (part < parts->count && streq(parts->items[part], "**")) {
            retry_part = ++part;
            retry_name = name;
        } else if (part < parts->count && name_matches(parts->items[part], names[name])) {
            part++;
            name++;
        } else if (retry_part) {
            part = retry_part;
            name = ++retry_name;
        } else {
            return false;
        }
    }
    return part == parts->count;
}

enum pattern_effect patterns_match(const struct patterns *patterns, char *const *names,
                                   size_t count, bool is_folder)
{
    for (size_t i = patterns->count; i-- > 0;) {
        const struct pattern *p = &patterns->items[i];
        if (p->folders_only && !is_folder)
            continue;
        if (p->anchored ? path_matches(&p->parts, names, count)
                        : name_matches(p->parts.items[0], names[count - 1]))
            return p->negated ? PATTERN_INCLUDES : PATTERN_IGNORES;
    }
    return PATTERN_NONE;
}

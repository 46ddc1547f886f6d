#include "policy/pattern/paths.h"

#include "policy/pattern/glob.h"
#include "util/path.h"

enum anchor {
    ANCHOR_ROOT,      /* the glob is an absolute path */
    ANCHOR_WORKSPACE, /* the glob is relative to the workspace */
    ANCHOR_ANY_TREE   /* the glob begins with **, and applies outside the workspace too */
};

/* One alternative of a pattern, once braces are expanded. Most paths fail a quick comparison with
 * the glob's literal parts, and never reach glob_match_path. */
struct path_choice {
    char *glob;
    enum anchor anchor;
    size_t head;               /* this many bytes of the glob begin every match */
    const char *tail, *middle; /* parts of the glob that end, and lie in, every match */
    size_t tail_length, middle_length;
    uint64_t pairs; /* the bits that path_probe.pairs must have */
};

char *paths_resolve(const char *name, const struct roots *roots, struct err *e)
{
    if (!*name)
        err_format(e, 0, "the path is empty");
    else if (starts_with(name, "$HOME/"))
        err_format(e, 0, "variables are not expanded: write ~/ for the home folder");
    else if (!streq(name, "~") && !starts_with(name, "~/"))
        return path_clean(roots->workspace, name);
    else if (roots->home)
        return path_clean(roots->home, name + 1 + strspn(name + 1, "/"));
    else
        err_format(e, 0, "~ has no meaning without a home folder: set HOME");
    return NULL;
}

bool paths_resolve_word(struct word *word, const struct roots *roots, struct err *e)
{
    OWNED char *typed = word->text;
    word->text = paths_resolve(typed, roots, e);
    return word->text;
}

bool paths_resolve_command(struct strv *command, const char *directive, struct word *words,
                           size_t count, const struct roots *roots, struct err *e)
{
    for (struct word *word = words; word < words + count; word++) {
        if (word_is_shell_syntax(word))
            return err_set(e, 0, "%s runs no shell, so '%.20s' means nothing: use sh -c '...'",
                           directive, word->text);
        if (!word->quoted && starts_with(word->text, "~/") && !paths_resolve_word(word, roots, e))
            return false;
        strv_add(command, word->text);
    }
    const char *program = command->items[0];
    return (*program && (*program == '/' || !strchr(program, '/'))) ||
           err_set(e, 0, "%s takes a program's name, or its path from / or ~/", directive);
}

static uint64_t pairs_in(const char *text, size_t length)
{
    uint64_t pairs = 0;
    for (size_t i = 1; i < length; i++)
        pairs |= UINT64_C(1) << ((unsigned char)text[i - 1] * 11U + (unsigned char)text[i]) % 64;
    return pairs;
}

static void find_literals(struct path_choice *choice)
{
    for (const char *at = choice->glob; *at;) {
        size_t length = strcspn(at, "*?\\");
        const char *run = at, *end = at + length;
        /* A slash beside ** may match nothing. */
        if (length && *end && end[-1] == '/')
            length--;
        if (at == choice->glob) {
            choice->head = length;
        } else {
            if (length && *run == '/') {
                run++;
                length--;
            }
            if (!*end) {
                choice->tail = run;
                choice->tail_length = length;
            } else if (length > choice->middle_length) {
                choice->middle = run;
                choice->middle_length = length;
            }
        }
        at = end + (*end == '\\' ? 2 : *end != '\0');
    }
}

/* `escaped` holds the roots with their wildcard characters escaped, since they become part of a
 * glob. */
static bool parse_choice(struct path_choice *choice, const char *text, const struct roots *escaped,
                         struct err *e)
{
    OWNED char *whole = ends_with(text, "/") ? xasprintf("%s**", text) : NULL;
    OWNED char *clean = paths_resolve(whole ? whole : text, escaped, e);
    if (!clean)
        return false;
    while (ends_with(clean, "/**/**"))
        clean[strlen(clean) - 3] = '\0';
    const char *relative = path_below(clean, escaped->workspace);
    if (relative)
        choice->anchor = starts_with(text, "**") ? ANCHOR_ANY_TREE : ANCHOR_WORKSPACE;
    choice->glob = xstrdup(relative ? relative : clean);
    find_literals(choice);
    if (relative)
        choice->pairs = pairs_in(choice->glob, choice->head) |
                        pairs_in(choice->middle, choice->middle_length) |
                        pairs_in(choice->tail, choice->tail_length);
    return true;
}

bool paths_parse(struct path_pattern *out, const char *pattern, const struct roots *roots,
                 struct err *e)
{
    OWNED_STRV texts = {0};
    if (!glob_alternatives(pattern, &texts, e))
        return false;
    OWNED char *workspace = glob_escape(roots->workspace);
    OWNED char *home = roots->home ? glob_escape(roots->home) : NULL;
    out->choices = xcalloc(texts.count, sizeof *out->choices);
    for (out->pairs = UINT64_MAX; out->count < texts.count; out->count++) {
        struct path_choice *choice = &out->choices[out->count];
        if (!parse_choice(choice, texts.items[out->count], &(struct roots){workspace, home}, e))
            return false;
        out->pairs &= choice->pairs;
    }
    return true;
}

void paths_list_plain(const struct path_pattern *pattern, const struct roots *roots,
                      struct strv *paths)
{
    for (size_t i = 0; i < pattern->count; i++) {
        const char *glob = pattern->choices[i].glob;
        const char *plain = glob_has_wildcard(glob) ? path_base(glob) : glob;
        OWNED char *name = glob_has_wildcard(plain) ? NULL : glob_unescape(plain);
        if (name)
            strv_add_owned(paths, path_clean(roots->workspace, name));
    }
}

void paths_free(struct path_pattern *pattern)
{
    for (size_t i = 0; i < pattern->count; i++)
        free(pattern->choices[i].glob);
    free(pattern->choices);
}

struct path_probe paths_probe(const char *path, const struct roots *roots)
{
    const char *relative = path_below(path, roots->workspace), *end = path + strlen(path);
    const char *judged = relative ? relative : path;
    return (struct path_probe){path, relative, end, pairs_in(judged, (size_t)(end - judged))};
}

static bool choice_matches(const struct path_choice *choice, const struct path_probe *probe)
{
    const char *path = choice->anchor == ANCHOR_ROOT ? probe->absolute : probe->relative;
    if (!path && choice->anchor == ANCHOR_ANY_TREE)
        path = probe->absolute;
    if (!path)
        return false;
    size_t length = (size_t)(probe->end - path), tail = choice->tail_length;
    if (length < choice->head || length < tail)
        return false;
    if (choice->head && memcmp(path, choice->glob, choice->head) != 0)
        return false;
    if (tail && memcmp(probe->end - tail, choice->tail, tail) != 0)
        return false;
    if (choice->middle && !memmem(path, length, choice->middle, choice->middle_length))
        return false;
    if (length == 0) /* the workspace itself, which a single star does not match */
        return !*choice->glob || streq(choice->glob, "**");
    return glob_match_path(choice->glob, path);
}

bool paths_match(const struct path_pattern *pattern, const struct path_probe *probe)
{
    if (pattern->pairs & ~probe->pairs)
        return false;
    for (size_t i = 0; i < pattern->count; i++)
        if (!(pattern->choices[i].pairs & ~probe->pairs) &&
            choice_matches(&pattern->choices[i], probe))
            return true;
    return false;
}

void paths_keys(const struct path_pattern *pattern, struct index_keys *keys)
{
    for (size_t i = 0; i < pattern->count; i++) {
        const char *glob = pattern->choices[i].glob;
        size_t length = pattern->choices[i].head;
        while (length && glob[length] && glob[length] != '/')
            length--;
        keys->incomplete |= length == 0;
        index_keys_add(keys, glob, length);
    }
}

static void add_folders(struct index_keys *keys, const char *path)
{
    for (const char *end = path; end && *end && !keys->incomplete;) {
        end = strchrnul(end + 1, '/');
        index_keys_add(keys, path, (size_t)(end - path));
    }
}

void paths_probe_keys(const struct path_probe *probe, struct index_keys *keys)
{
    add_folders(keys, probe->absolute);
    add_folders(keys, probe->relative);
}

bool paths_may_reach(const struct path_pattern *pattern, const char *tree)
{
    for (size_t i = 0; i < pattern->count; i++) {
        const struct path_choice *choice = &pattern->choices[i];
        size_t shared = strnlen(tree, choice->head);
        if (choice->anchor != ANCHOR_ROOT || strncmp(choice->glob, tree, shared) == 0)
            return true;
    }
    return false;
}

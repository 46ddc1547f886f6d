#include "supervisor/sandbox/plan/git_config.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <strings.h>

#include "util/fd.h"
#include "util/path.h"

#define FILE_BYTES_MAX (1 << 20)
#define FILES_MAX 32

static const struct {
    const char *section, *key;
} wanted[] = {{"user", "name"},
              {"user", "email"},
              {"init", "defaultBranch"},
              /* These change what `git status` says. */
              {"core", "autocrlf"},
              {"core", "eol"},
              {"core", "fileMode"},
              {"core", "quotePath"},
              {"status", "showUntrackedFiles"},
              {"status", "renames"}};

struct search {
    const struct plan *plan;
    char *values[COUNT(wanted)];
    char *excludes_path;
    unsigned files;
    bool signs;
};

struct parser {
    const char *path, *at;
    bool may_include;
    struct buf section, subsection;
};

static void read_file(struct search *search, const char *path);

static void read_word(struct parser *p, struct buf *word)
{
    buf_truncate(word, 0);
    while (isalnum((unsigned char)*p->at) || *p->at == '-' || *p->at == '.')
        buf_putc(word, *p->at++);
    p->at += strspn(p->at, " \t");
}

/* Up to the end of the line or an unquoted byte of `stops`, less the blanks around it. */
static void read_text(struct parser *p, const char *stops, struct buf *text)
{
    size_t keep = 0;
    bool quoted = false;
    buf_truncate(text, 0);
    p->at += strspn(p->at, " \t");
    while (*p->at && *p->at != '\n' && (quoted || !strchr(stops, *p->at))) {
        char byte = *p->at++;
        if (byte == '"') {
            quoted = !quoted;
        } else if (byte == '\\' && *p->at) {
            byte = *p->at++;
            if (byte != '\n')
                buf_putc(text, (char)(strchr("ntb", byte) ? ' ' : byte));
        } else {
            buf_putc(text, byte);
        }
        if (quoted || !isspace((unsigned char)byte))
            keep = text->len;
    }
    buf_truncate(text, keep);
}

static char *expand(const struct search *search, const struct parser *p, const char *path)
{
    if (starts_with(path, "~/"))
        return xasprintf("%s/%s", search->plan->spec->project->home, path + 2);
    OWNED char *folder = path_parent(p->path);
    return path_join(folder, starts_with(path, "./") ? path + 2 : path);
}

/* Only gitdir conditions: the others depend on what the repository says. */
static bool condition_holds(const struct search *search, const struct parser *p)
{
    const char *condition = buf_str(&p->subsection);
    bool fold = starts_with(condition, "gitdir/i:");
    if (!fold && !starts_with(condition, "gitdir:"))
        return false;
    const char *given = strchr(condition, ':') + 1;
    bool anchored = given[0] == '/' || starts_with(given, "~/") || starts_with(given, "./");
    OWNED char *start = anchored ? expand(search, p, given) : xasprintf("*/%s", given);
    OWNED char *pattern = xasprintf("%s%s", start, ends_with(start, "/") ? "*" : "");
    const struct project *project = search->plan->spec->project;
    OWNED char *git_dir =
        path_join(project->workspace, project->git.own ? project->git.own : ".git");
    return fnmatch(pattern, git_dir, fold ? FNM_CASEFOLD : 0) == 0;
}

static void take_setting(struct search *search, const struct parser *p, const char *key,
                         const char *value)
{
    const char *section = buf_str(&p->section);
    for (size_t i = 0; i < COUNT(wanted); i++) {
        if (!p->subsection.len && !strcasecmp(section, wanted[i].section) &&
            !strcasecmp(key, wanted[i].key)) {
            free(search->values[i]);
            search->values[i] = xstrdup(value);
        }
    }
    if (!strcasecmp(section, "commit") && !strcasecmp(key, "gpgSign"))
        search->signs = *value && strcasecmp(value, "false") != 0 && strcasecmp(value, "no") != 0 &&
                        strcasecmp(value, "off") != 0 && !streq(value, "0");
    if (p->may_include && !strcasecmp(section, "core") && !strcasecmp(key, "excludesFile")) {
        free(search->excludes_path);
        search->excludes_path =
            starts_with(value, "~/") ? expand(search, p, value) : xstrdup(value);
    }
    if (p->may_include && !strcasecmp(key, "path") &&
        (!strcasecmp(section, "include") ||
         (!strcasecmp(section, "includeIf") && condition_holds(search, p)))) {
        OWNED char *path = expand(search, p, value);
        read_file(search, path);
    }
}

static void parse(struct search *search, struct parser *p)
{
    OWNED_BUF key = {0};
    OWNED_BUF value = {0};
    while (*(p->at += strspn(p->at, " \t\r\n]"))) {
        if (*p->at == '[') {
            p->at++;
            read_word(p, &p->section);
            read_text(p, "]", &p->subsection);
            continue;
        }
        read_word(p, &key);
        if (*p->at == '=') {
            p->at++;
            read_text(p, "#;", &value);
            take_setting(search, p, buf_str(&key), buf_str(&value));
        } else if (key.len) {
            take_setting(search, p, buf_str(&key), "true");
        }
        p->at += strcspn(p->at, "\n");
    }
}

static void read_file(struct search *search, const char *path)
{
    OWNED_SYMLINK_CHAIN trail = {0};
    OWNED_BUF text = {0};
    if (search->files++ >= FILES_MAX || path[0] != '/' || !symlink_chain_find(&trail, path) ||
        plan_planted_link(search->plan, &trail) ||
        !fd_read_file(AT_FDCWD, trail.real, O_NOFOLLOW, FILE_BYTES_MAX, &text))
        return;
    /* A dotfiles repository may be the workspace: then its file cannot send us elsewhere. */
    struct parser p = {
        .path = path,
        .at = buf_str(&text),
        .may_include = !plan_gated_tree(search->plan, trail.real),
    };
    parse(search, &p);
    buf_free(&p.section);
    buf_free(&p.subsection);
}

static char *in_config_folder(const struct plan *plan, const char *name)
{
    const char *xdg = getenv("XDG_CONFIG_HOME");
    return xdg && *xdg ? path_join(xdg, name)
                       : xasprintf("%s/.config/%s", plan->spec->project->home, name);
}

static void read_global_files(struct search *search)
{
    const char *home = search->plan->spec->project->home;
    const char *chosen = getenv("GIT_CONFIG_GLOBAL");
    if (chosen) {
        read_file(search, chosen);
        return;
    }
    OWNED char *modern = in_config_folder(search->plan, "git/config");
    OWNED char *classic = path_join(home, ".gitconfig");
    read_file(search, modern);
    read_file(search, classic);
}

static struct search search_files(const struct plan *plan)
{
    struct search search = {.plan = plan};
    if (!getenv("GIT_CONFIG_NOSYSTEM"))
        read_file(&search, "/etc/gitconfig");
    read_global_files(&search);
    return search;
}

char *gitconfig_excludes(const struct plan *plan)
{
    struct search search = search_files(plan);
    for (size_t i = 0; i < COUNT(wanted); i++)
        free(search.values[i]);
    OWNED char *path =
        search.excludes_path ? search.excludes_path : in_config_folder(plan, "git/ignore");
    OWNED_SYMLINK_CHAIN trail = {0};
    OWNED_BUF text = {0};
    if (path[0] != '/' || !symlink_chain_find(&trail, path) || plan_planted_link(plan, &trail) ||
        !fd_read_file(AT_FDCWD, trail.real, O_NOFOLLOW, FILE_BYTES_MAX, &text))
        return NULL;
    return buf_take(&text);
}

char *gitconfig_extract(const struct plan *plan, bool *signs)
{
    struct search search = search_files(plan);
    free(search.excludes_path);
    *signs = search.signs;

    OWNED_BUF text = {0};
    buf_puts(&text, "# Written by agentsup from the user's git configuration.\n");
    for (size_t i = 0; i < COUNT(wanted); i++) {
        OWNED char *value = search.values[i];
        if (!value)
            continue;
        buf_printf(&text, "[%s]\n\t%s = \"", wanted[i].section, wanted[i].key);
        for (const char *at = value; *at; at++) {
            if (*at == '"' || *at == '\\')
                buf_putc(&text, '\\');
            buf_putc(&text, *at);
        }
        buf_puts(&text, "\"\n");
    }
    return buf_take(&text);
}

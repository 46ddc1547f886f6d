#include "supervisor/gate/judge/facts/git_config.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/judge/facts/git_folder.h"
#include "supervisor/gate/judge/facts/ownership.h"
#include "util/fd.h"

#define CONFIG_MAX (128U << 10)
#define SETTINGS_MAX 3000
#define BLANK " \t\r"

/* When a setting is harmless in a repository of the person's. In a fresh one, all of these are. */
enum harmless {
    ALWAYS,
    WHEN_REMOVED,
    WHEN_FRESH,
    /* These are harmless when removed, too. git takes a name that is no remote's for a path. */
    WHEN_VALUE_IS_REMOTE,
    WHEN_SECTION_IS_REMOTE,
};

/* Patterns for the key and, unless NULL, for a value that is added. */
static const struct harmless_key {
    const char *key;
    enum harmless when;
    const char *value;
} harmless_keys[] = {
    {"branch.*.@(merge|rebase|description|*merge-base)", ALWAYS, NULL},
    {"branch.*.@(remote|pushremote)", WHEN_VALUE_IS_REMOTE, NULL},
    /* Any other destination lets a fetch overwrite the person's branches. */
    {"remote.*.fetch", WHEN_SECTION_IS_REMOTE, "*:refs/remotes/*"},
    {"remote.*.@(tagopt|promisor|partialclonefilter)", WHEN_SECTION_IS_REMOTE, NULL},
    {"remote.*.gh-resolved", WHEN_SECTION_IS_REMOTE, "base"},
    {"user.@(name|email)", ALWAYS, NULL},
    {"core.@(filemode|precomposeunicode|autocrlf)", ALWAYS, NULL},
    {"core.logallrefupdates", ALWAYS, "@(true|always)"},
    {"@(init.defaultbranch|pull.rebase|pull.ff|push.autosetupremote)", ALWAYS, NULL},
    {"submodule?(.*).active", ALWAYS, NULL},
    {"submodule.*.url", WHEN_REMOVED, NULL},
    {"remote.*.@(url|mirror)", WHEN_FRESH, NULL},
    {"core.@(repositoryformatversion|bare|symlinks|ignorecase|sharedrepository)", WHEN_FRESH, NULL},
    {"extensions.@(objectformat|refstorage)", WHEN_FRESH, NULL},
    {"@(commit.gpgsign|tag.gpgsign|receive.denynonfastforwards)", WHEN_FRESH, NULL},
};

static size_t add_lower_word(struct buf *out, const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '-')
        buf_putc(out, (char)tolower((unsigned char)text[length++]));
    return length;
}

/* Only `[name]` and `[name "sub"]`, alone on a line and without escapes. */
static bool read_section(const char *line, struct buf *section)
{
    buf_truncate(section, 0);
    line += 1 + add_lower_word(section, line + 1);
    if (starts_with(line, " \"")) {
        size_t length = strcspn(line + 2, "\"\\=");
        if (line[2 + length] != '"')
            return false;
        buf_printf(section, ".%.*s", (int)length, line + 2);
        line += length + 3;
    }
    return *line == ']' && !line[1 + strspn(line + 1, BLANK)];
}

static bool is_continued(const char *line)
{
    return ends_with(line, "\\") || ends_with(line, "\\\r");
}

/* One "section.key=value" a setting. A line that is not understood stands as "?line". */
static void list_settings(const char *text, struct strv *settings)
{
    OWNED char *copy = xstrdup(text);
    OWNED_BUF section = {0};
    char *rest = copy;
    for (char *line; settings->count <= SETTINGS_MAX && (line = strsep(&rest, "\n"));) {
        line += strspn(line, BLANK);
        if (!*line || strchr("#;", *line) || (*line == '[' && read_section(line, &section)))
            continue;
        /* What follows a backslash is part of the value, even if it looks like a comment. */
        bool continued = is_continued(line);
        for (const char *last = line; rest && is_continued(last);) {
            rest[-1] = '\n';
            last = strsep(&rest, "\n");
        }
        OWNED_BUF key = {0};
        const char *value = line + add_lower_word(&key, line);
        value += strspn(value, BLANK);
        if (*line == '[' || *value != '=' || continued) {
            strv_add_owned(settings, xasprintf("?%s %s", buf_str(&section), line));
            if (*line == '[' || strchr(line, '\\')) { /* git may be in another section by now */
                buf_truncate(&section, 0);
                buf_printf(&section, "?%s", line);
            }
        } else {
            strv_add_owned(settings, xasprintf("%s.%s=%s", buf_str(&section), buf_str(&key),
                                               value + 1 + strspn(value + 1, BLANK)));
        }
    }
}

static bool has_remote(const struct strv *settings, const char *name, size_t length)
{
    OWNED char *url = xasprintf("remote.%.*s.url=", (int)length, name);
    for (size_t i = 0; !memchr(name, '=', length) && i < settings->count; i++)
        if (starts_with(settings->items[i], url))
            return true;
    return false;
}

static bool may_be_added(const struct harmless_key *row, const char *key, const char *value,
                         const struct strv *settings)
{
    bool plain = !strpbrk(value, "\"#;\\") && strchr(value, ':') == strrchr(value, ':');
    if (row->value && (!plain || fnmatch(row->value, value, FNM_EXTMATCH) != 0))
        return false;
    if (row->when == WHEN_VALUE_IS_REMOTE)
        return streq(value, ".") || has_remote(settings, value, strlen(value));
    if (row->when != WHEN_SECTION_IS_REMOTE)
        return row->when == ALWAYS;
    const char *name = strchr(key, '.') + 1;
    return has_remote(settings, name, (size_t)(strrchr(key, '.') - name));
}

/* `added_to` is NULL for a setting that is removed. */
static bool is_harmless(const char *setting, const struct strv *added_to, bool fresh)
{
    /* "ext::command" is a URL that runs something, and quotes could hide its colons. */
    if (*setting == '?' || strstr(setting, "::") || strstr(setting, ":\""))
        return false;
    const char *equals = strchr(setting, '=');
    OWNED char *key = xstrndup(setting, (size_t)(equals - setting));
    for (const struct harmless_key *row = harmless_keys; row < harmless_keys + COUNT(harmless_keys);
         row++)
        if (fnmatch(row->key, key, FNM_EXTMATCH) == 0)
            return fresh || (added_to ? may_be_added(row, key, equals + 1, added_to)
                                      : row->when != WHEN_FRESH);
    return false;
}

/* The last value of a key wins, and the first URL, so the same settings can say something new. */
static char *join_weighty(const struct strv *settings, const struct strv *others, bool fresh)
{
    OWNED_STRV weighty = {0};
    for (size_t i = 0; i < settings->count; i++)
        if (strv_has(others, settings->items[i]) && !is_harmless(settings->items[i], NULL, fresh))
            strv_add(&weighty, settings->items[i]);
    return strv_join(&weighty, "\n");
}

void git_config_risks(const char *before, const char *after, bool fresh, struct strv *risks)
{
    OWNED_STRV old = {0};
    OWNED_STRV new = {0};
    list_settings(before, &old);
    list_settings(after, &new);
    if (old.count > SETTINGS_MAX || new.count > SETTINGS_MAX) {
        strv_add(risks, "too many settings to compare");
        return;
    }
    for (size_t i = 0; i < new.count; i++)
        if (!strv_has(&old, new.items[i]) && !is_harmless(new.items[i], &new, fresh))
            strv_add(risks, new.items[i]);
    for (size_t i = 0; i < old.count; i++)
        if (!strv_has(&new, old.items[i]) && !is_harmless(old.items[i], NULL, fresh))
            strv_add_owned(risks, xasprintf("no more %s", old.items[i]));
    OWNED char *old_order = join_weighty(&old, &new, fresh);
    OWNED char *new_order = join_weighty(&new, &old, fresh);
    if (!streq(old_order, new_order))
        strv_add(risks, "settings repeated or in another order");
}

static char *read_whole(int fd)
{
    OWNED_BUF text = {0};
    bool whole =
        fd >= 0 && fd_read_all(fd, CONFIG_MAX, &text) && strlen(buf_str(&text)) == text.len;
    return whole ? buf_take(&text) : NULL;
}

static char *read_text(const struct resolved_path *file)
{
    OWNED_FD fd = resolved_is(file, S_IFREG) ? resolved_open(file, O_RDONLY | O_NONBLOCK) : -1;
    return read_whole(fd);
}

/* A read lease is refused while anybody can write. Its signal is one that does nothing. */
static bool has_no_writer(int fd)
{
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_RDLCK) == 0 &&
           fcntl(fd, F_SETLEASE, F_UNLCK) == 0;
}

bool git_config_is_harmless(const struct gate *gate, const char *path)
{
    struct statx st;
    OWNED_FD fd = sandbox_open(gate->config.sandbox, path, O_RDONLY | O_NONBLOCK);
    bool settled = fd >= 0 && stat_at(fd, "", &st) && S_ISREG(st.stx_mode) && st.stx_nlink == 1 &&
                   has_no_writer(fd);
    OWNED char *text = settled ? read_whole(fd) : NULL;
    OWNED_STRV risks = {0};
    if (text)
        git_config_risks("", text, true, &risks);
    return text && !risks.count;
}

bool git_config_review(struct call *call, const struct resolved_path *from,
                       const struct resolved_path *to, char **at_risk)
{
    struct ownership *ownership = call->gate->ownership;
    bool judged = git_folder_is_config(call->gate, to->path) && !(call->flags & RENAME_EXCHANGE) &&
                  resolved_is(from, S_IFREG) && (ownership_facts(ownership, &from->st) & FACT_OWN);
    OWNED char *before = !judged ? NULL : to->exists ? read_text(to) : xstrdup("");
    if (!before)
        free(TAKE(call->config));
    else if (!call->config)
        call->config = read_text(from);
    if (!call->config)
        return false;

    OWNED_STRV risks = {0};
    git_config_risks(before, call->config,
                     !to->exists || (ownership_facts(ownership, &to->st) & FACT_OWN), &risks);
    OWNED char *list = strv_join(&risks, ", ");
    *at_risk = risks.count ? xasprintf("git obeys this later on the host: %.2000s", list) : NULL;
    return true;
}

bool git_config_seal(struct call *call, struct resolved_path *from)
{
    OWNED char *name = xasprintf("config.%llx", (unsigned long long)call->notif.id);
    OWNED_FD fd = fd_openat2(from->dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600, 0);
    if (fd < 0)
        return false;
    if (!fd_write_all(fd, call->config, strlen(call->config)) ||
        fchmod(fd, from->st.stx_mode & ACCESSPERMS) < 0 || !stat_at(fd, "", &from->st) ||
        renameat(from->dir, name, from->dir, from->name) < 0) {
        int error = errno;
        unlinkat(from->dir, name, 0);
        errno = error;
        return false;
    }
    ownership_created(call->gate->ownership, "", &from->st, call->caller->tgid);
    return true;
}

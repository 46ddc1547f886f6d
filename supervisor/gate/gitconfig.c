#include "supervisor/gate/gitconfig.h"

#include <ctype.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "supervisor/gate/caller.h"
#include "supervisor/gate/ledger.h"
#include "util/fd.h"

#define CONFIG_MOST (128U << 10)
#define SETTINGS_MOST 3000
#define BLANK " \t\r"

enum harmless {
    ALWAYS,
    WHEN_REMOVED_OR_FRESH,
    WHEN_FRESH
};

static const struct {
    const char *key;
    enum harmless when;
} harmless_keys[] = {
    {"branch.*.@(remote|pushremote|merge|rebase|description|*merge-base)", ALWAYS},
    {"remote.*.@(fetch|tagopt|gh-resolved|promisor|partialclonefilter)", ALWAYS},
    {"user.@(name|email)", ALWAYS},
    {"core.@(filemode|logallrefupdates|symlinks|ignorecase|precomposeunicode|autocrlf)", ALWAYS},
    {"@(init.defaultbranch|pull.rebase|pull.ff|push.autosetupremote|submodule?(.*).active)",
     ALWAYS},
    {"@(remote|submodule).*.url", WHEN_REMOVED_OR_FRESH},
    {"core.@(repositoryformatversion|bare)", WHEN_FRESH},
    {"extensions.@(objectformat|refstorage)", WHEN_FRESH},
    {"@(commit|tag).gpgsign", WHEN_FRESH},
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

/* One "section.key=value" a setting. A line that is not understood stands as "?line". */
static void list_settings(const char *text, struct strv *settings)
{
    OWNED char *copy = xstrdup(text);
    OWNED_BUF section = {0};
    char *rest = NULL;
    for (char *line = strtok_r(copy, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        line += strspn(line, BLANK);
        if (!*line || strchr("#;", *line) || (*line == '[' && read_section(line, &section)))
            continue;
        OWNED_BUF key = {0};
        const char *value = line + add_lower_word(&key, line);
        value += strspn(value, BLANK);
        /* A continued line would hide the next one, which may open a section. */
        if (*line == '[' || *value != '=' || ends_with(line, "\\") || ends_with(line, "\\\r")) {
            strv_add_owned(settings, xasprintf("?%s %s", buf_str(&section), line));
            if (*line == '[' || strchr(line, '\\')) {
                buf_truncate(&section, 0);
                buf_printf(&section, "?%s", line);
            }
        } else {
            strv_add_owned(settings, xasprintf("%s.%s=%s", buf_str(&section), buf_str(&key),
                                               value + 1 + strspn(value + 1, BLANK)));
        }
    }
}

static bool is_harmless(const char *setting, bool removed, bool fresh)
{
    OWNED char *key = xstrndup(setting, strcspn(setting, "="));
    /* "ext::command" is a URL that runs something, and quotes could hide its colons. */
    if (*setting == '?' || strstr(setting, "::") || strstr(setting, ":\""))
        return false;
    for (size_t i = 0; i < COUNT(harmless_keys); i++)
        if (fnmatch(harmless_keys[i].key, key, FNM_EXTMATCH) == 0)
            return fresh || harmless_keys[i].when == ALWAYS ||
                   (removed && harmless_keys[i].when == WHEN_REMOVED_OR_FRESH);
    return false;
}

void gitconfig_risks(const char *before, const char *after, bool fresh, struct strv *risks)
{
    OWNED_STRV old = {0};
    OWNED_STRV new = {0};
    list_settings(before, &old);
    list_settings(after, &new);
    if (old.count > SETTINGS_MOST || new.count > SETTINGS_MOST) {
        strv_add(risks, "too many settings to compare");
        return;
    }
    for (size_t i = 0; i < new.count; i++)
        if (!strv_has(&old, new.items[i]) && !is_harmless(new.items[i], false, fresh))
            strv_add(risks, new.items[i]);
    for (size_t i = 0; i < old.count; i++)
        if (!strv_has(&new, old.items[i]) && !is_harmless(old.items[i], true, fresh))
            strv_add_owned(risks, xasprintf("no more %s", old.items[i]));
}

static char *read_text(const struct place *place)
{
    OWNED_BUF text = {0};
    OWNED_FD fd = place_is(place, S_IFREG) ? place_open(place, O_RDONLY | O_NONBLOCK) : -1;
    bool whole =
        fd >= 0 && fd_read_all(fd, CONFIG_MOST, &text) && strlen(buf_str(&text)) == text.len;
    return whole ? buf_take(&text) : NULL;
}

bool gitconfig_review(struct call *call, const struct place *from, const struct place *to,
                      char **stake)
{
    struct ledger *ledger = call->gate->ledger;
    bool is_config = ends_with(to->path, "/.git/config") ||
                     (strstr(to->path, "/.git/modules/") && ends_with(to->path, "/config"));
    bool judged = is_config && !(call->flags & RENAME_EXCHANGE) && place_is(from, S_IFREG) &&
                  (ledger_facts(ledger, &from->st) & FACT_OWN);
    OWNED char *before = !judged ? NULL : to->exists ? read_text(to) : xstrdup("");
    if (!before)
        free(TAKE(call->config));
    else if (!call->config)
        call->config = read_text(from);
    if (!call->config)
        return false;

    OWNED_STRV risks = {0};
    gitconfig_risks(before, call->config, !to->exists || (ledger_facts(ledger, &to->st) & FACT_OWN),
                    &risks);
    OWNED char *list = strv_join(&risks, ", ");
    *stake = risks.count ? xasprintf("git obeys this later on the host: %.2000s", list) : NULL;
    return true;
}

bool gitconfig_seal(struct call *call, struct place *from)
{
    OWNED char *name = xasprintf("config.%llx", (unsigned long long)call->notif.id);
    OWNED_FD fd = tree_openat(from->dir, name, O_WRONLY | O_CREAT | O_EXCL, 0600, 0);
    if (fd < 0)
        return false;
    if (!fd_write_all(fd, call->config, strlen(call->config)) ||
        fchmod(fd, from->st.stx_mode & ACCESSPERMS) < 0 || !tree_stat(fd, "", &from->st) ||
        renameat(from->dir, name, from->dir, from->name) < 0) {
        int error = errno;
        unlinkat(from->dir, name, 0);
        errno = error;
        return false;
    }
    ledger_created(call->gate->ledger, "", &from->st, call->caller->tgid);
    return true;
}

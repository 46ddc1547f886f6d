/* supervisor/sandbox/carry/git_identity.c - keep the user's name and email in the private home's
 * .gitconfig, the one file that `git config --global` reads, and say which settings there override
 * the user's. Each line that is written here ends in MARK, which git drops when it sets the value.
 * Trusts:   nothing in the private home, and follows no symlink there.
 * Promises: a line without the mark is never changed. */
#include <fcntl.h>

#include "supervisor/config/git_config_parse.h"
#include "supervisor/sandbox/carry/git_setup.h"
#include "util/fd.h"
#include "util/path.h"

#define MARK " # agentsup renews this line"
/* The global file outranks the system's, so it includes again what overrides it outside. */
#define LATER_FILE GIT_SYSTEM_FILE ".user"

static const char *const names[] = {"user.name", "user.email"};

void git_identity_note(struct git_identity *identity, struct plan *plan, const char *name,
                       const char *value, const struct strv *conditions, bool global)
{
    struct git_identity_key *key = &identity->keys[streq(name, names[1])];
    if (!streq(name, names[key - identity->keys]) || (!global && !key->global))
        return;
    if (global) {
        free(key->global);
        key->global = xstrdup(value);
        buf_truncate(&key->later, 0);
        return;
    }
    OWNED_BUF text = {0};
    plan_git_setting(&text, "user", NULL, strchr(name, '.') + 1, value);
    for (size_t i = conditions->count; i-- > 0;) {
        OWNED char *file = xasprintf(LATER_FILE ".%u", identity->files_made++);
        plan_add(plan, ENTRY_FILE, file, text.data);
        buf_truncate(&text, 0);
        plan_git_setting(&text, "includeIf", conditions->items[i], "path", file);
    }
    buf_puts(&key->later, text.data);
}

void git_identity_clear(struct git_identity *identity)
{
    for (size_t i = 0; i < COUNT(names); i++) {
        free(TAKE(identity->keys[i].global));
        buf_free(&identity->keys[i].later);
    }
}

/* What was set inside. */
struct edits {
    const struct settings_filter *carried;
    struct strv differing; /* names of the user's settings */
    bool has_key[COUNT(names)];
};

static void on_setting(const struct git_setting *setting, void *arg)
{
    struct edits *edits = arg;
    const struct settings_filter *carried = edits->carried;
    if (!setting->name || ends_with(setting->text, MARK))
        return;
    for (size_t i = 0; i < COUNT(names); i++)
        edits->has_key[i] |= streq(setting->name, names[i]);
    size_t last = carried->names.count;
    while (last > 0 && !streq(carried->names.items[last - 1], setting->name))
        last--;
    if (last > 0 && !strv_has(&edits->differing, setting->name) &&
        !streq(carried->values.items[last - 1], setting->value ? setting->value : "true"))
        strv_add(&edits->differing, setting->name);
}

/* False if the file is there, and cannot be read as text. */
static bool read_edits(struct plan *plan, int home, const char *name, struct edits *edits,
                       struct buf *text)
{
    OWNED_FD fd = symlink_chain_open(home, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || !fd_read_all(fd, GIT_FILE_BYTES_MAX, text))
        return fd < 0 && errno == ENOENT;
    git_config_parse(buf_str(text), on_setting, edits);
    OWNED char *list = plan_short_list(&edits->differing);
    if (*list)
        plan_notice(plan,
                    "~/%s was edited inside, and differs from yours in %s; delete it there to "
                    "follow yours",
                    name, list);
    strv_free(&edits->differing);
    return strlen(buf_str(text)) == text->len;
}

static void add_marked(struct buf *text, const char *name, const char *value)
{
    OWNED char *section = xstrndup(name, strcspn(name, "."));
    plan_git_setting(text, section, NULL, strchr(name, '.') + 1, value);
    buf_truncate(text, text->len - 1);
    buf_puts(text, MARK "\n");
}

/* Adds the lines of `text` that have the mark, or those that have not. */
static void add_lines(struct buf *out, const char *text, bool marked)
{
    for (size_t length; *text; text += length) {
        length = strcspn(text, "\n");
        OWNED char *line = xstrndup(text, length);
        length += text[length] == '\n';
        if (ends_with(line, MARK) == marked)
            buf_add(out, text, length);
    }
}

/* The text that goes first in the private file, so that what is added inside overrides it. */
static void add_identity(const struct git_identity *identity, struct plan *plan,
                         const struct edits *edits, struct buf *text)
{
    OWNED_BUF later = {0};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (identity->keys[i].global && !edits->has_key[i])
            add_marked(text, names[i], identity->keys[i].global);
        buf_puts(&later, buf_str(&identity->keys[i].later));
    }
    if (!later.len)
        return;
    plan_add(plan, ENTRY_FILE, LATER_FILE, later.data);
    add_marked(text, "include.path", LATER_FILE);
}

void git_identity_plan(const struct git_identity *identity, struct plan *plan,
                       const struct settings_filter *carried)
{
    OWNED char *path = path_join(plan->spec->project->home, ".gitconfig");
    const struct entry *mount = plan_mount_of(plan, path);
    if (!mount || mount->kind != ENTRY_HOME || plan_find(plan, path) ||
        profile_find_followed(&plan->spec->settings->profile, path))
        return; /* the user's own file, or a copy of it, is there */
    OWNED_FD home = open(mount->source, O_PATH | O_CLOEXEC);
    struct edits edits = {carried, .differing = {0}};
    OWNED_BUF other = {0};
    OWNED_BUF old = {0};
    OWNED_BUF text = {0};
    OWNED_BUF present = {0};
    OWNED_BUF wanted = {0};
    read_edits(plan, home, ".config/git/config", &edits, &other);
    bool readable = read_edits(plan, home, ".gitconfig", &edits, &old);
    add_identity(identity, plan, &edits, &text);
    add_lines(&present, buf_str(&old), true);
    add_lines(&wanted, buf_str(&text), true);
    add_lines(&text, buf_str(&old), false);
    if (!readable || (!streq(buf_str(&present), buf_str(&wanted)) &&
                      !fd_replace_file(home, ".gitconfig", text.data, text.len, 0600)))
        plan_notice(plan, "~/.gitconfig inside cannot be renewed, and may override your git "
                          "settings; delete it there to follow yours");
}

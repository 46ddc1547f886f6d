#include "supervisor/sandbox/plan/seed.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <jansson.h>

#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

USE_TABLE(credential_places);
USE_TABLE(credential_settings);
USE_TABLE(credential_values);
USE_TABLE(secret_files);
USE_TABLE(settings_files);
USE_TABLE(unseeded_paths);

/* Whether a value is empty, or only names a variable that holds the credential. */
static bool is_reference(const char *value)
{
    return !*value || *value == '$' || starts_with(value, "{env:") ||
           (strchr(value, '_') && !value[strspn(value, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")]);
}

static bool is_credential(const char *name, const char *value)
{
    /* A setting named just "key" is a key binding. */
    return table_matches(table_credential_values, value, FNM_CASEFOLD) ||
           (!streq(name, "key") && table_matches(table_credential_settings, name, FNM_CASEFOLD) &&
            !is_reference(value));
}

/* Removes the credentials below `value`, and returns whether `value` itself, the member `name`,
 * must be removed. jansson's parser has bounded the depth of the recursion. */
static bool scrub_json(struct seeding *seeding, const char *name, json_t *value)
{
    if (json_is_string(value) && is_credential(name, json_string_value(value))) {
        seeding->withheld++;
        return !seeding->masked || json_string_set(value, "left-out-by-agentsup") < 0;
    }
    for (size_t i = json_array_size(value); i-- > 0;)
        if (scrub_json(seeding, "", json_array_get(value, i)))
            json_array_set_new(value, i, json_string(""));
    const char *key;
    json_t *member;
    void *next;
    json_object_foreach_safe(value, next, key, member)
    {
        if (strv_has(seeding->without, key) || scrub_json(seeding, key, member))
            json_object_del(value, key);
    }
    return false;
}

/* Looks at one line of TOML, YAML, or JSON with comments. A word before = or : is taken as the name
 * of the word after it. */
static bool holds_credential(const char *line)
{
    if (strcasestr(line, "bearer ") && !strchr(line, '$'))
        return true;
    OWNED char *name = xstrdup("");
    for (const char *at = line; *(at += strspn(at, " \t\r\n\"'=:,[]"));) {
        OWNED char *word = xstrndup(at, strcspn(at, " \t\r\n\"'=,[]"));
        if (!streq(word, "true") && !streq(word, "false") && !streq(word, "{") &&
            is_credential(name, word))
            return true;
        at += strlen(word);
        char next = at[strspn(at, " \t\"'")];
        bool is_name = ends_with(word, ":") || next == '=' || next == ':';
        free(name);
        name = xstrndup(word, is_name ? strcspn(word, ":") : 0);
    }
    return false;
}

/* Whether the line is a YAML key for a credential whose value follows on the next lines. */
static bool starts_credential_block(const char *line)
{
    OWNED char *name = xstrndup(line, strcspn(line, ": "));
    const char *rest = line + strlen(name);
    return *rest == ':' && strchr("#", rest[strspn(rest, ": \t\r\n|>-")]) &&
           table_matches(table_credential_settings, name, FNM_CASEFOLD);
}

/* Removes the credentials from a settings file: by member if it is JSON, and otherwise by line. */
static void scrub(struct seeding *seeding, struct buf *text)
{
    json_t *json = json_loadb(buf_str(text), text->len, 0, NULL);
    OWNED char *old = buf_take(text);
    if (json) {
        size_t before = seeding->withheld;
        scrub_json(seeding, "", json);
        bool same = seeding->withheld == before && !seeding->without->count;
        OWNED char *fresh = same ? TAKE(old) : json_dumps(json, JSON_INDENT(2));
        buf_puts(text, fresh ? fresh : "{}");
        json_decref(json);
        return;
    }
    size_t block = SIZE_MAX; /* the indentation of a YAML key whose value is being left out */
    for (const char *at = old; at && *at;) {
        OWNED char *line = xstrndup(at, strcspn(at, "\n") + 1);
        at += strlen(line);
        size_t indent = strspn(line, " \t");
        if (indent > block || (indent == block && line[indent] == '-'))
            continue;
        block = starts_credential_block(line + indent) ? indent : SIZE_MAX;
        if (block != SIZE_MAX || holds_credential(line))
            seeding->withheld++;
        else
            buf_puts(text, line);
    }
}

/* Claude Code records that the user approved an API key by saving the key's last 20 bytes. These
 * are replaced by the end of the key's placeholder, so the approval carries over and no part of the
 * key goes inside. */
static void replace_key_suffixes(const struct secret_list *secrets, struct buf *text)
{
    const size_t length = 20;
    for (const struct secret *each = secrets->items; each < secrets->items + secrets->count;
         each++) {
        const char *key = each->url && each->source == SECRET_ENV ? getenv(each->name) : NULL;
        if (!key || strlen(key) < length || !text->len)
            continue;
        OWNED char *placeholder = xasprintf(SECRET_PLACEHOLDER, each->name);
        for (char *at = text->data; (at = strstr(at, key + strlen(key) - length)); at += length)
            memcpy(at, placeholder + strlen(placeholder) - length, length);
    }
}

static bool copy_file(struct seeding *seeding, const struct symlink_chain *source,
                      const char *target, struct err *e)
{
    OWNED_BUF text = {0};
    size_t room = ((size_t)SEED_MIB_MAX << 20) - seeding->bytes;
    struct stat st;
    if (stat(source->real, &st) < 0 || (size_t)st.st_size > room ||
        !fd_read_file(AT_FDCWD, source->real, O_NOFOLLOW, room, &text)) {
        seeding->skipped++;
        return true;
    }
    seeding->bytes += text.len;
    seeding->copied++;
    if (table_matches(table_settings_files, target, FNM_CASEFOLD))
        scrub(seeding, &text);
    replace_key_suffixes(&seeding->plan->spec->settings->secrets, &text);
    OWNED_FD fd =
        open(target, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600 | (source->mode & S_IXUSR));
    return (fd >= 0 && fd_write_all(fd, buf_str(&text), text.len)) ||
           err_set(e, errno, "write %s", target);
}

static bool copy_folder(struct seeding *seeding, const char *source, const char *target,
                        unsigned depth, struct err *e)
{
    if (mkdir(target, 0700) < 0 && errno != EEXIST)
        return err_set(e, errno, "make %s", target);
    OWNED_DIR *folder = opendir(source);
    if (!folder)
        seeding->skipped++;
    for (struct dirent *item; seeding->seen <= SEED_FILES_MAX && (item = folders_next(folder));) {
        if (streq(item->d_name, ".git"))
            continue;
        OWNED char *from = path_join(source, item->d_name);
        OWNED char *to = path_join(target, item->d_name);
        if (!seed_copy(seeding, from, to, depth + 1, e))
            return false;
    }
    return true;
}

/* A symlink among the settings may lead to a dotfiles folder. It may not be one that an agent could
 * have made, nor lead to a folder above itself, to the whole home, into agentsup's state folder or
 * into /proc. */
static bool may_follow(const struct plan *plan, const char *source,
                       const struct symlink_chain *chain)
{
    const struct project *project = plan->spec->project;
    OWNED char *parent = path_parent(source);
    OWNED_SYMLINK_CHAIN store = {0};
    symlink_chain_find(&store, project->state_dir);
    return !plan_untrusted_link(plan, chain) && !path_below(parent, chain->real) &&
           !path_below(project->home, chain->real) && !path_below(chain->real, store.real) &&
           !path_below(chain->real, "/proc");
}

static bool has_credential_name(const char *path)
{
    return table_matches(table_secret_files, path_base(path), FNM_CASEFOLD) ||
           table_matches(table_unseeded_paths, path, FNM_CASEFOLD);
}

static bool is_credential_place(const struct plan *plan, const char *real)
{
    const char *name = path_below(real, plan->spec->project->home);
    TABLE_EACH (row, table_credential_places)
        if (name && path_below(name, row->cells[0]))
            return true;
    return false;
}

bool seed_copy(struct seeding *seeding, const char *source, const char *target, unsigned depth,
               struct err *e)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, source))
        seeding->skipped += errno != ENOENT && errno != ENOTDIR;
    else if (++seeding->seen > SEED_FILES_MAX || depth > SEED_DEPTH_MAX ||
             !may_follow(seeding->plan, source, &chain))
        seeding->skipped++;
    else if (has_credential_name(source) || has_credential_name(chain.real) ||
             is_credential_place(seeding->plan, chain.real))
        seeding->withheld++;
    else if (S_ISDIR(chain.mode))
        return copy_folder(seeding, chain.real, target, depth, e);
    else
        return copy_file(seeding, &chain, target, e);
    return true;
}

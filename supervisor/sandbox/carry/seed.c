#include "supervisor/sandbox/carry/seed.h"

#include <fcntl.h>
#include <fnmatch.h>

#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

USE_TABLE(credential_places);
USE_TABLE(package_files);
USE_TABLE(secret_files);
USE_TABLE(settings_files);
USE_TABLE(unseeded_paths);

bool seed_is_settings_file(const char *path)
{
    return table_matches(table_settings_files, path, FNM_CASEFOLD) &&
           !table_matches(table_package_files, path, 0);
}

/* Claude Code records that the user approved an API key by saving the key's last 20 bytes. These
 * are replaced by the end of the key's placeholder, so the approval carries over and no part of the
 * key goes inside. */
void seed_replace_key_suffixes(const struct plan *plan, struct buf *text)
{
    const struct secret_list *secrets = &plan->spec->settings->secrets;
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
    OWNED_FILTER filter = {&(struct strv){0}, seeding->without, .masked = seeding->masked};
    if (seed_is_settings_file(target))
        settings_filter(&filter, target, &text);
    seeding->withheld += filter.credentials.count;
    seed_replace_key_suffixes(seeding->plan, &text);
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
bool seed_may_follow(const struct plan *plan, const char *source, const struct symlink_chain *chain)
{
    const struct project *project = plan->spec->project;
    OWNED char *parent = path_parent(source);
    OWNED_SYMLINK_CHAIN store = {0};
    symlink_chain_find(&store, project->state_dir);
    return !plan_link_left_by_any_run(plan, chain) && !path_below(parent, chain->real) &&
           !path_below(project->home, chain->real) && !path_below(chain->real, store.real) &&
           !path_below(chain->real, "/proc");
}

static bool has_credential_name(const char *path)
{
    return table_matches(table_secret_files, path_base(path), FNM_CASEFOLD) ||
           table_matches(table_unseeded_paths, path, FNM_CASEFOLD);
}

bool seed_holds_credentials(const struct plan *plan, const char *source, const char *real)
{
    const char *name = path_below(real, plan->spec->project->home);
    TABLE_EACH (row, table_credential_places)
        if (name && path_below(name, row->cells[0]))
            return true;
    return has_credential_name(source) || has_credential_name(real);
}

bool seed_copy(struct seeding *seeding, const char *source, const char *target, unsigned depth,
               struct err *e)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!symlink_chain_find(&chain, source))
        seeding->skipped += errno != ENOENT && errno != ENOTDIR;
    else if (plan_hides_chain(seeding->plan, &chain))
        return true;
    else if (++seeding->seen > SEED_FILES_MAX || depth > SEED_DEPTH_MAX ||
             !seed_may_follow(seeding->plan, source, &chain))
        seeding->skipped++;
    else if (seed_holds_credentials(seeding->plan, source, chain.real))
        seeding->withheld++;
    else if (S_ISDIR(chain.mode))
        return copy_folder(seeding, chain.real, target, depth, e);
    else
        return copy_file(seeding, &chain, target, e);
    return true;
}

/* A state folder is moved into its profile's folder after seeding, and before any agent runs. */
bool seed_is_untouched(int state, const struct stat *st)
{
    const int64_t seeding_s_max = 10;
    struct statx folder, profile;
    if (statx(state, "", AT_EMPTY_PATH, STATX_BTIME, &folder) < 0 ||
        statx(state, "..", 0, STATX_MTIME, &profile) < 0 || !(folder.stx_mask & STATX_BTIME) ||
        st->st_ctim.tv_sec > folder.stx_btime.tv_sec + seeding_s_max)
        return false;
    return st->st_ctim.tv_sec != profile.stx_mtime.tv_sec
               ? st->st_ctim.tv_sec < profile.stx_mtime.tv_sec
               : st->st_ctim.tv_nsec <= profile.stx_mtime.tv_nsec;
}

struct withdrawal {
    struct plan *plan;
    int state;
    struct strv removed, kept;
};

/* `name` in `folder` may be a copy of `source`. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by SEED_DEPTH_MAX */
static void withdraw(struct withdrawal *w, int folder, const char *name, const char *source,
                     const char *inside, unsigned depth)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    struct stat st;
    if (depth > SEED_DEPTH_MAX || fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    symlink_chain_find(&chain, source);
    bool hidden = plan_hides_chain(w->plan, &chain);
    if (S_ISDIR(st.st_mode) && (hidden || S_ISDIR(chain.mode))) {
        OWNED_FD fd = symlink_chain_open(folder, name, O_RDONLY | O_DIRECTORY);
        OWNED_DIR *listing = fd < 0 ? NULL : fdopendir(fd);
        if (!listing)
            return;
        int opened = fd_take(&fd); /* the listing closes it */
        for (const struct dirent *item; (item = folders_next(listing));) {
            OWNED char *from = path_join(source, item->d_name);
            OWNED char *to = path_join(inside, item->d_name);
            withdraw(w, opened, item->d_name, from, to, depth + 1);
        }
    } else if (hidden && S_ISREG(st.st_mode)) {
        bool removed = seed_is_untouched(w->state, &st) && unlinkat(folder, name, 0) == 0;
        if (removed || chain.mode) /* else it is taken for the agent's own */
            strv_add_owned(removed ? &w->removed : &w->kept, plan_short_path(w->plan, inside));
    }
}

void seed_withdraw(struct plan *plan, const struct entry *state, const char *source,
                   const char *inside)
{
    OWNED_FD root = open(state->source, O_PATH | O_CLOEXEC);
    const char *place = path_below(inside, state->path);
    OWNED char *parent = path_parent(place);
    OWNED_FD folder = symlink_chain_open(root, parent, O_PATH | O_DIRECTORY);
    struct withdrawal w = {plan, .state = root};
    withdraw(&w, folder, *place ? path_base(place) : ".", source, inside, 0);
    OWNED char *removed = plan_short_list(&w.removed);
    OWNED char *kept = plan_short_list(&w.kept);
    if (w.removed.count)
        plan_notice(plan, "removed the agent's copy of %s, which you hide", removed);
    if (w.kept.count)
        plan_notice(plan, "%s is hidden, " SEED_COPY_STAYS, kept);
    strv_free(&w.removed);
    strv_free(&w.kept);
}

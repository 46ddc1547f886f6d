/* supervisor/sandbox/carry/follow.c - bring the files that `follow` lines name into the sandbox,
 * afresh at each start and without their credentials. A file of the home goes to the private home
 * or to a state folder, where the agent can edit it. A record in the store says what it was given
 * last, so that an edit is told from a stale copy.
 * Trusts:   nothing in the private home or a state folder, and follows no symlink there.
 * Promises: no file of the host is written, and no edit that was made inside is lost. */
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>

#include "policy/tables/table.h"
#include "supervisor/config/host_command.h"
#include "supervisor/sandbox/carry/places.h"
#include "supervisor/sandbox/carry/seed.h"
#include "supervisor/sandbox/plan/program.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "supervisor/sandbox/settings/merge.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define FILES_MAX 20000 /* for one line */
#define FILE_BYTES_MAX (64U << 20)
#define SETTINGS_BYTES_MAX (8U << 20)
#define LIMITS "past 20,000 files, 8 MiB of settings, 64 MiB or 12 levels"
#define START_BYTES 4096 /* of a file, in which `about-project` looks for the workspace */

USE_TABLE(project_markers);

/* The work of one `follow` line. */
struct following {
    struct plan *plan;
    const struct profile_item *item;
    struct settings_filter filter;
    const struct entry *mount; /* that takes the copies; NULL for a path outside the home */
    bool stands_in;            /* the host's own file would be seen there, so a copy covers it */
    int root;                  /* the mount's source, or -1 until it is needed */
    size_t seen;
    char *failure; /* the first file that could not come in, and why */
};

/* One file or folder. */
struct place {
    const char *source; /* on the host */
    const char *inside;
    const char *record; /* in the store */
    unsigned depth;     /* below the path of the line */
    bool of_project;    /* a marker in a folder above says so */
};

static void fail(struct following *f, const char *path, const char *why)
{
    if (!f->failure)
        f->failure = xasprintf("%s (%s)", path, why);
}

static int open_root(struct following *f)
{
    if (f->root < 0)
        f->root = open(f->mount->source, O_PATH | O_CLOEXEC);
    return f->root;
}

/* Opens the folder that holds `inside`, making it if asked to. */
static int open_parent(struct following *f, const char *inside, bool make)
{
    OWNED char *path = xstrdup(path_below(inside, f->mount->path));
    OWNED_FD folder = fcntl(open_root(f), F_DUPFD_CLOEXEC, 0);
    for (char *rest = path, *name; folder >= 0 && (name = strsep(&rest, "/")) && rest;) {
        OWNED_FD above = fd_take(&folder);
        if (make)
            (void)mkdirat(above, name, 0700);
        folder = symlink_chain_open(above, name, O_PATH | O_DIRECTORY);
    }
    return fd_take(&folder);
}

static bool has_settings(const struct following *f, const char *path)
{
    return f->filter.only->count || seed_is_settings_file(path);
}

/* The record of a settings file is its text, which a merge needs. Any other has a hash. */
static char *record_of(const struct following *f, const char *path, const struct buf *text)
{
    return has_settings(f, path) ? xstrdup(buf_str(text))
                                 : xasprintf("%016" PRIx64, plan_hash(text->data, text->len));
}

/* The record takes the time of the source's last change, by which the next start skips the file. */
static void save_record(const char *path, const char *text, const struct stat *source)
{
    OWNED char *parent = path_parent(path);
    if (folders_make(parent) && fd_replace_file(AT_FDCWD, path, text, strlen(text), 0600))
        utimensat(AT_FDCWD, path, (struct timespec[]){source->st_ctim, source->st_ctim}, 0);
}

static bool is_in_state(const struct following *f)
{
    return f->mount && !streq(f->mount->path, f->plan->spec->project->home);
}

/* Whether a file with no record is as `seed` left it. */
static bool is_as_seeded(struct following *f, const struct stat *st)
{
    return !f->filter.only->count && is_in_state(f) && seed_is_untouched(open_root(f), st);
}

static void say_edited(struct following *f, const char *inside, const struct strv *settings)
{
    OWNED char *name = plan_short_path(f->plan, inside);
    OWNED char *list = plan_short_list(settings);
    plan_notice(f->plan,
                "%s was edited inside, and differs from yours%s%s; delete it there to follow yours",
                name, *list ? " in " : "", list);
}

/* Decides what the copy, which exists, should hold. False to leave it. */
static bool update_copy(struct following *f, const struct place *place, int folder,
                        const char *base, struct buf *text)
{
    OWNED_BUF copy = {0};
    OWNED_STRV differing = {0};
    bool settings = has_settings(f, place->inside);
    bool readable = fd_read_file(folder, path_base(place->inside), O_NOFOLLOW,
                                 settings ? SETTINGS_BYTES_MAX : FILE_BYTES_MAX, &copy);
    OWNED char *present = record_of(f, place->inside, &copy);
    OWNED char *wanted = record_of(f, place->inside, text);
    if (readable && (streq(present, wanted) || (base && streq(present, base))))
        return !streq(present, wanted);
    bool merged = readable && settings &&
                  settings_merge(place->inside, base ? base : "", wanted, &copy, &differing);
    if (!merged || differing.count)
        say_edited(f, place->inside, &differing);
    if (!merged || streq(buf_str(&copy), present))
        return false;
    buf_truncate(text, 0);
    buf_puts(text, buf_str(&copy));
    return true;
}

static void put_in_home(struct following *f, const struct place *place, const struct stat *source,
                        struct buf *text)
{
    OWNED_BUF base = {0};
    struct stat st;
    const char *name = path_base(place->inside);
    OWNED char *record = record_of(f, place->inside, text);
    bool recorded = fd_read_file(AT_FDCWD, place->record, 0, SETTINGS_BYTES_MAX, &base);
    bool is_empty = !text->len && f->filter.only->count;
    OWNED_FD folder = open_parent(f, place->inside, !is_empty);
    /* An empty file may be what a mount of an earlier run has left. */
    bool exists = fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && st.st_size;
    bool writes = !exists
                      ? !is_empty
                      : (!recorded && is_as_seeded(f, &st)) ||
                            update_copy(f, place, folder, recorded ? buf_str(&base) : NULL, text);
    if (writes &&
        !fd_replace_file(folder, name, text->data, text->len, 0600 | (source->st_mode & S_IXUSR)))
        fail(f, place->source, folder < 0 ? "its folder inside is no folder" : strerror(errno));
    else if (!recorded || place->depth || !streq(buf_str(&base), record))
        save_record(place->record, record, source);
}

/* A file in a folder is skipped if the host has not changed it, and its copy is still there. */
static bool is_current(struct following *f, const struct place *place, const struct stat *st)
{
    struct stat record;
    return f->mount && place->depth && stat(place->record, &record) == 0 &&
           record.st_mtim.tv_sec == st->st_ctim.tv_sec &&
           record.st_mtim.tv_nsec == st->st_ctim.tv_nsec &&
           faccessat(open_root(f), path_below(place->inside, f->mount->path), F_OK,
                     AT_SYMLINK_NOFOLLOW) == 0;
}

/* Whether the first absolute path in the file is the workspace, or lies in it. */
static bool is_about_project(const struct following *f, const char *path)
{
    char start[START_BYTES] = " ";
    const char *workspace = f->plan->spec->project->workspace;
    OWNED_FD fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    const char *at = read(fd, start + 1, sizeof start - 2) > 0 ? strchr(start, '/') : NULL;
    while (at && !strchr("\"' ", at[-1]))
        at = strchr(at + 1, '/');
    return at && starts_with(at, workspace) && strchr("\"'/\n", at[strlen(workspace)]);
}

/* False if a marker in the folder says that it is about another project. */
static bool read_marker(const struct following *f, struct place *place)
{
    TABLE_EACH (row, table_project_markers) {
        OWNED char *marker = path_join(place->source, row->cells[0]);
        if (access(marker, F_OK) == 0)
            return place->of_project = is_about_project(f, marker);
    }
    return true;
}

/* A setting that the host's file has, or an earlier line, stays as it is. */
static void add_defaults(struct following *f, const char *inside, struct buf *text)
{
    OWNED_STRV differing = {0};
    PROFILE_EACH (item, &f->plan->spec->settings->profile, PROFILE_DEFAULT) {
        if (!streq(item->subject, inside))
            continue;
        OWNED char *given = places_in_default(f->plan, item->words.items[0]);
        OWNED char *lines = xasprintf("%s\n", given);
        if (!text->len)
            buf_puts(text, lines);
        else if (!settings_merge(inside, "", lines, text, &differing))
            fail(f, inside, "its `default` line cannot be merged with it");
    }
}

/* A mount needs a source. Runs share it, so it is named by what it holds and never changed. */
static void put_over_host_file(struct following *f, const struct place *place,
                               const struct buf *text)
{
    OWNED char *folder = path_join(f->plan->spec->project->state_dir, "followed/filtered");
    OWNED char *path = xasprintf("%s/%016" PRIx64, folder, plan_hash(text->data, text->len));
    OWNED_SYMLINK_CHAIN chain = {0};
    if (access(path, F_OK) < 0 && folders_make(folder))
        fd_replace_file(AT_FDCWD, path, text->data, text->len, 0400);
    if (symlink_chain_find(&chain, path))
        plan_add(f->plan, ENTRY_STAND_IN, place->source, chain.real);
    else
        fail(f, place->source, strerror(errno));
}

static void follow_file(struct following *f, const struct place *place, const struct stat *st)
{
    OWNED_BUF text = {0};
    bool settings = has_settings(f, place->inside);
    if (f->item->about_project && !place->of_project && !is_about_project(f, place->source))
        return;
    if (!fd_read_file(AT_FDCWD, place->source, O_NOFOLLOW,
                      settings ? SETTINGS_BYTES_MAX : FILE_BYTES_MAX, &text)) {
        fail(f, place->source, errno == EFBIG ? LIMITS : strerror(errno));
        return;
    }
    if (settings && strlen(buf_str(&text)) != text.len) {
        fail(f, place->source, "it is not UTF-8 text");
        return;
    }
    size_t first = f->filter.names.count;
    if (settings)
        settings_filter(&f->filter, place->inside, &text);
    seed_replace_key_suffixes(f->plan, &text);
    add_defaults(f, place->inside, &text);
    /* What a plug-in's own files name is within the plug-in. A folder above the workspace may be
     * another run's workspace. */
    if ((!place->depth || !f->mount || strchr(f->item->subject, '*')) &&
        !starts_with(f->item->subject, PROFILE_ABOVE) &&
        !plan_agent_can_write(f->plan, place->source))
        for (size_t i = first; i < f->filter.names.count; i++)
            plan_named(f->plan, place->source, f->filter.names.items[i], f->filter.values.items[i]);
    if (f->mount)
        put_in_home(f, place, st, &text);
    else if (f->stands_in)
        put_over_host_file(f, place, &text);
    else if (settings || !(st->st_mode & S_IXUSR))
        plan_add(f->plan, ENTRY_FILE, place->inside, buf_str(&text));
    else if (credential_is_in_script(buf_str(&text)))
        fail(f, place->source, "it holds a credential");
    else
        plan_add(f->plan, ENTRY_HOST, place->inside, place->source);
}

/* This is no longer to come in. Its copy goes, unless that has been edited. */
/* NOLINTNEXTLINE(misc-no-recursion): the records are no deeper than SEED_DEPTH_MAX */
static void remove_copy(struct following *f, const char *inside, const char *record)
{
    if (!f->mount || access(record, F_OK) < 0)
        return;
    OWNED_DIR *records = opendir(record);
    for (const struct dirent *item; (item = folders_next(records));) {
        OWNED char *inner = path_join(inside, item->d_name);
        OWNED char *inner_record = path_join(record, item->d_name);
        remove_copy(f, inner, inner_record);
    }
    OWNED_BUF base = {0};
    OWNED_BUF copy = {0};
    OWNED_STRV differing = {0};
    const char *name = path_base(inside);
    OWNED_FD folder = open_parent(f, inside, false);
    if (records) {
        unlinkat(folder, name, AT_REMOVEDIR);
    } else if (fd_read_file(AT_FDCWD, record, 0, SETTINGS_BYTES_MAX, &base) &&
               fd_read_file(folder, name, O_NOFOLLOW, FILE_BYTES_MAX, &copy)) {
        OWNED char *present = record_of(f, inside, &copy);
        if (streq(present, buf_str(&base)))
            unlinkat(folder, name, 0);
        else if (has_settings(f, inside) && copy.len <= SETTINGS_BYTES_MAX &&
                 settings_merge(inside, buf_str(&base), "", &copy, &differing))
            fd_replace_file(folder, name, copy.data, copy.len, 0600);
    }
    (void)remove(record);
}

/* Takes back the copy of a file that the host still has. `why` says what is wrong with that file.
 */
static void withdraw_copy(struct following *f, const struct place *place, const char *why)
{
    if (!f->mount || access(place->record, F_OK) < 0)
        return;
    remove_copy(f, place->inside, place->record);
    OWNED_FD folder = open_parent(f, place->inside, false);
    OWNED char *name = plan_short_path(f->plan, place->inside);
    if (faccessat(folder, path_base(place->inside), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        plan_notice(f->plan, "%s %s, " SEED_COPY_STAYS, name, why);
}

/* Whether something else is mounted there, such as the host's own file. */
static bool is_covered(const struct following *f, const char *inside)
{
    const struct entry *mount = plan_mount_of(f->plan, inside);
    return mount && mount->kind != ENTRY_TEMP && !f->stands_in &&
           !(f->mount && streq(mount->path, f->mount->path));
}

static void follow_path(struct following *f, struct place place);

/* NOLINTNEXTLINE(misc-no-recursion): bounded by SEED_DEPTH_MAX */
static void follow_folder(struct following *f, const struct place *place, const char *pattern)
{
    OWNED_STRV names = {0};
    OWNED_DIR *listing = opendir(place->source);
    if (!listing && errno != ENOENT)
        fail(f, place->source, strerror(errno));
    OWNED_DIR *records = f->mount ? opendir(place->record) : NULL;
    for (const struct dirent *item;
         (item = folders_next(listing)) || (item = folders_next(records));)
        if (!streq(item->d_name, ".git") && fnmatch(pattern, item->d_name, 0) == 0)
            strv_add(&names, item->d_name);
    strv_sort(&names);
    for (size_t i = 0; i < names.count && f->seen <= FILES_MAX; i++) {
        if (i > 0 && streq(names.items[i], names.items[i - 1]))
            continue;
        OWNED char *source = path_join(place->source, names.items[i]);
        OWNED char *inside = path_join(place->inside, names.items[i]);
        OWNED char *record = path_join(place->record, names.items[i]);
        follow_path(f,
                    (struct place){source, inside, record,
                                   streq(pattern, "*") ? place->depth + 1 : 0, place->of_project});
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by SEED_DEPTH_MAX */
static void follow_path(struct following *f, struct place place)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    struct stat st;
    if (lstat(place.source, &st) < 0) {
        bool absent = errno == ENOENT || errno == ENOTDIR;
        OWNED_BUF text = {0};
        add_defaults(f, place.inside, &text);
        if (text.len && f->mount)
            put_in_home(f, &place, &(struct stat){0}, &text);
        else if (absent)
            remove_copy(f, place.inside, place.record);
        else if (f->item->required)
            fail(f, place.source, "its folder cannot be read");
        return;
    }
    if (++f->seen > FILES_MAX || place.depth > SEED_DEPTH_MAX) {
        fail(f, place.source, LIMITS);
        return;
    }
    /* A current file is resolved only if there is a `hide` line to hold it against. */
    bool current = S_ISREG(st.st_mode) && is_current(f, &place, &st);
    if ((current && !f->plan->to_hide.count) || !symlink_chain_find(&chain, place.source) ||
        stat(chain.real, &st) < 0 || is_covered(f, place.inside))
        return;
    if (plan_hides_chain(f->plan, &chain)) {
        withdraw_copy(f, &place, "is hidden");
        if (is_in_state(f)) /* an earlier run may have had a `seed` line for it */
            seed_withdraw(f->plan, f->mount, place.source, place.inside);
    } else if (current) {
        return;
    } else if (!seed_may_follow(f->plan, place.source, &chain) ||
               (*f->item->subject == '@' && !plan_links_are_persons(f->plan, &chain))) {
        withdraw_copy(f, &place, "is no longer followed");
        fail(f, place.source,
             plan_link_left_by_any_run(f->plan, &chain)
                 ? "an agent could have made a symlink on the way; link to its target directly"
                 : "a symlink that cannot be trusted leads to it");
    } else if (!f->filter.only->count &&
               seed_holds_credentials(f->plan, place.source, chain.real)) {
        strv_add(&f->filter.credentials, path_base(place.source));
    } else if (path_below(place.inside, "/etc") && !f->mount && !f->item->required &&
               !(st.st_mode & S_IROTH)) {
        fail(f, place.source, "not every user may read it");
    } else {
        place.source = chain.real;
        if (!S_ISDIR(st.st_mode))
            follow_file(f, &place, &st);
        else if (!f->item->about_project || read_marker(f, &place))
            follow_folder(f, &place, "*");
    }
}

static bool check_expectations(const struct following *f, struct err *e)
{
    PROFILE_EACH (item, &f->plan->spec->settings->profile, PROFILE_EXPECT)
        for (size_t i = 0; streq(item->subject, f->item->subject) && i < f->filter.names.count; i++)
            if (streq(f->filter.names.items[i], item->words.items[0]) &&
                !strstr(f->filter.values.items[i], item->words.items[1]))
                return err_set(e, 0, "%s: %s lacks %s: %s", item->subject, item->words.items[0],
                               item->words.items[1], item->words.items[2]);
    return true;
}

/* A tool's own settings may be shown with the tool. They are covered first, in case the filtered
 * copy cannot be made. False if they are to stay as they are. */
static bool cover_shown_settings(struct following *f, const char *path)
{
    OWNED_SYMLINK_CHAIN chain = {0};
    if (!starts_with(f->item->subject, PROFILE_PREFIX) || !f->filter.only->count ||
        !program_resolve_trusted(f->plan, &chain, path))
        return false;
    if (!host_command_in_trees(&f->plan->spec->settings->ro, path))
        program_cover_credential(f->plan, &chain);
    const struct entry *cover = plan_find(f->plan, chain.real);
    return f->stands_in = cover && cover->kind == ENTRY_EMPTY_FILE;
}

static bool follow_item(struct following *f, const char *subject, struct err *e)
{
    struct plan *plan = f->plan;
    const struct project *project = plan->spec->project;
    OWNED char *inside =
        f->item->extra ? path_join(f->item->extra, path_base(subject)) : xstrdup(subject);
    const struct entry *mount = plan_mount_of(plan, inside);
    bool in_home = path_below(inside, project->home);
    if (mount && mount->kind == ENTRY_TEMP && !in_home) {
        mount = NULL;
    } else if (mount ? mount->kind != ENTRY_HOME : in_home) {
        if (!cover_shown_settings(f, inside))
            return true; /* the host's own file is there */
        mount = NULL;
    }
    /* The plan's entries move as it grows. */
    struct entry kept = mount ? *mount : (struct entry){0};
    f->mount = mount ? &kept : NULL;
    OWNED char *source = places_source(plan, f->item, subject, inside);
    OWNED char *record = !mount ? xstrdup("")
                                : xasprintf("%s/followed/%016" PRIx64 "/%s", project->state_dir,
                                            plan_hash(mount->source, strlen(mount->source)),
                                            path_below(inside, mount->path));
    if (strchr(path_base(subject), '*')) {
        char *paths[] = {source, inside, record};
        for (size_t i = 0; i < COUNT(paths) && *paths[i]; i++)
            *strrchr(paths[i], '/') = '\0';
        follow_folder(f, &(struct place){source, inside, record, 0, false}, path_base(subject));
    } else {
        follow_path(f, (struct place){source, inside, record, 0, false});
    }
    f->mount = NULL;
    fd_drop(&f->root);
    if (f->failure && f->item->required)
        return err_set(e, 0, "cannot bring in %s, and will not run without what it requires",
                       f->failure);
    if (f->failure)
        plan_notice(plan, "could not bring in %s; `ro PATH` shows a path as it is", f->failure);
    plan_say_left_out(plan, f->item, source, &f->filter);
    return check_expectations(f, e);
}

/* Only in the home can a copy be left of a file that is gone. */
static bool has_work(const struct plan *plan, const struct profile_item *item, const char *path)
{
    return *item->subject != '@' || path_below(path, plan->spec->project->home) ||
           access(path, F_OK) == 0;
}

bool plan_follow(struct plan *plan, struct err *e)
{
    const struct settings *settings = plan->spec->settings;
    PROFILE_EACH (item, &settings->profile, PROFILE_FOLLOW) {
        OWNED_STRV paths = {0};
        places_list(plan, item->subject, &paths);
        for (size_t i = 0; i < paths.count; i++) {
            struct following f = {
                plan, item,
                .filter = {&item->words, &item->except, &settings->env, .masked = item->masked},
                .root = -1};
            bool followed =
                !has_work(plan, item, paths.items[i]) || follow_item(&f, paths.items[i], e);
            settings_filter_free(&f.filter);
            free(f.failure);
            if (!followed)
                return false;
        }
    }
    places_say_unfollowed(plan);
    return true;
}

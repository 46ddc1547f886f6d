#include "supervisor/gate/judge/facts/regenerable.h"

#include <fcntl.h>

#include "policy/tables/table.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define TAG_NAME "CACHEDIR.TAG"
#define TAG_SIGNATURE "Signature: 8a477f597d28d172789f06886806bc55"
#define FOLDER_KNOWN_MS 2000 /* the person may start to track a file at any time */

USE_TABLE(regenerable_folders);
USE_TABLE(regenerable_files);

struct folder {
    char *path;
    int64_t seen_ms;
    bool holds_output; /* by its name or its tag, or by those of a folder above it */
    bool untracked;    /* git has said that it tracks nothing in it */
};

struct regenerable {
    int64_t began_ms;
    /* Both are rings. A tagged folder is remembered, since a clean-up may delete its tag first. */
    struct folder folders[32];
    struct file_id tagged[64];
    size_t folder_count, tagged_count;
};

struct regenerable *regenerable_new(const struct regenerable *other)
{
    struct regenerable *known = xcalloc(1, sizeof *known);
    known->began_ms = other ? other->began_ms : clock_ms(CLOCK_REALTIME_COARSE);
    return known;
}

void regenerable_free(struct regenerable *known)
{
    for (size_t i = 0; i < COUNT(known->folders); i++)
        free(known->folders[i].path);
    free(known);
}

static bool has_old_tag(const struct regenerable *known, int folder)
{
    struct statx st;
    char start[sizeof TAG_SIGNATURE] = "";
    if (!stat_at(folder, TAG_NAME, &st) || !S_ISREG(st.stx_mode) ||
        st.stx_ctime.tv_sec * 1000 + st.stx_ctime.tv_nsec / 1000000 >= known->began_ms)
        return false;
    OWNED_FD tag = openat(folder, TAG_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    return tag >= 0 && read(tag, start, sizeof start - 1) > 0 && streq(start, TAG_SIGNATURE);
}

static bool is_tagged(struct regenerable *known, const struct context *context, const char *path)
{
    struct file_state state;
    OWNED_FD folder = sandbox_open(context->sandbox, path, O_PATH | O_DIRECTORY);
    if (folder < 0 || !file_state_read(folder, "", &state))
        return false;
    for (size_t i = 0; i < COUNT(known->tagged); i++)
        if (file_id_same(&known->tagged[i], &state.id))
            return true;
    if (!has_old_tag(known, folder))
        return false;
    if (state.id.born_ns) /* or the next folder with this inode number would pass for it */
        known->tagged[known->tagged_count++ % COUNT(known->tagged)] = state.id;
    return true;
}

/* The result is valid until the next call. The top of a gated tree is never output. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each folder above */
static struct folder *find_folder(struct regenerable *known, const struct context *context,
                                  const char *path)
{
    int64_t now = clock_steady_ms();
    for (size_t age = 1; age <= COUNT(known->folders); age++) {
        struct folder *folder =
            &known->folders[(known->folder_count - age) % COUNT(known->folders)];
        if (folder->path && now - folder->seen_ms < FOLDER_KNOWN_MS && streq(folder->path, path))
            return folder;
    }
    OWNED char *parent = path_parent(path);
    bool holds_output =
        !streq(parent, path) && zones_is_gated(context->zones, parent) &&
        (table_find(table_regenerable_folders, path_base(path)) ||
         find_folder(known, context, parent)->holds_output || is_tagged(known, context, path));
    struct folder *folder = &known->folders[known->folder_count++ % COUNT(known->folders)];
    free(folder->path);
    *folder = (struct folder){xstrdup(path), now, holds_output, false};
    return folder;
}

bool regenerable_is_place(struct regenerable *known, const struct context *context,
                          const char *path, bool is_folder)
{
    if (path_is_in_dot_git(path))
        return false;
    if (is_folder)
        return find_folder(known, context, path)->holds_output;
    OWNED char *parent = path_parent(path);
    return find_folder(known, context, parent)->holds_output ||
           table_matches(table_regenerable_files, path_base(path), 0);
}

/* git is first asked about the whole folder, if `by_folder`, which spares a question for each file.
 */
static enum judgement test_name(struct regenerable *known, const struct fact_source *source,
                                const struct change *change, const char *name, bool by_folder,
                                bool *result)
{
    *result = false;
    if (!regenerable_is_place(known, source->facts->context, name, change->folder))
        return JUDGE_ALLOW;
    *result = fact_source_knows_ignored(source, change, name);
    if (*result)
        return JUDGE_ALLOW;
    OWNED char *parent = path_parent(name);
    struct folder *folder = find_folder(known, source->facts->context, parent);
    unsigned facts = 0;
    enum judgement asked = JUDGE_ALLOW;
    if (by_folder && folder->holds_output && !folder->untracked) {
        asked = source->git(source, &(struct change){KIND_DELETE, .path = parent}, parent, &facts);
        folder->untracked = facts & FACT_UNTRACKED;
    }
    if (asked == JUDGE_ALLOW && !folder->untracked)
        asked = source->git(source, change, name, &facts);
    *result = folder->untracked || (facts & FACT_UNTRACKED);
    return asked;
}

enum judgement regenerable_test(struct regenerable *known, const struct fact_source *source,
                                const struct change *change, bool *result)
{
    OWNED_STRV names = {0};
    strv_add(&names, change->path);
    ownership_former_names(source->facts->ownership, change->path, &names);
    enum judgement asked = JUDGE_ALLOW;
    *result = true;
    for (size_t i = 0; i < names.count && asked == JUDGE_ALLOW && *result; i++)
        asked = test_name(known, source, change, names.items[i], names.count == 1, result);
    return asked;
}

enum judgement regenerable_test_as_named(struct regenerable *known,
                                         const struct fact_source *source,
                                         const struct change *change, bool *result)
{
    return test_name(known, source, change, change->path, true, result);
}

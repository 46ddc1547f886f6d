#include "supervisor/gate/judge/facts/regenerable.h"

#include <fcntl.h>

#include "policy/tables/table.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define TAG_NAME "CACHEDIR.TAG"
#define TAG_SIGNATURE "Signature: 8a477f597d28d172789f06886806bc55"
#define TAG_DELAY_NS 1000000000 /* from the birth of a folder to the writing of its tag */
#define FOLDER_KNOWN_MS 2000    /* the person may start to track a file at any time */

USE_TABLE(regenerable_folders);
USE_TABLE(regenerable_files);

struct folder {
    char *path;
    int64_t seen_ms;
    uint64_t since_ns; /* see regenerable_since */
    bool untracked;    /* git has said that it tracks nothing in it */
};

struct regenerable {
    int64_t began_ms;
    /* Both are rings. A tagged folder is remembered, since a clean-up may delete its tag first. */
    struct folder folders[32];
    struct tagged {
        struct file_id id;
        uint64_t since_ns;
    } tagged[64];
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

/* A tool tags a folder that it has just made. A tag that came later may be the work of an earlier
 * run, among the person's files. Its ctime is used, since an old tag can be moved or linked. */
static uint64_t read_tag(const struct regenerable *known, int folder, uint64_t born_ns)
{
    struct statx st;
    char start[sizeof TAG_SIGNATURE] = "";
    if (!stat_at(folder, TAG_NAME, &st) || !S_ISREG(st.stx_mode))
        return REGENERABLE_NEVER;
    uint64_t put_ns = (uint64_t)st.stx_ctime.tv_sec * 1000000000 + st.stx_ctime.tv_nsec;
    if (put_ns / 1000000 >= (uint64_t)known->began_ms || put_ns > born_ns + TAG_DELAY_NS)
        return REGENERABLE_NEVER;
    OWNED_FD tag = openat(folder, TAG_NAME, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool signed_well =
        tag >= 0 && read(tag, start, sizeof start - 1) > 0 && streq(start, TAG_SIGNATURE);
    return signed_well ? put_ns : REGENERABLE_NEVER;
}

static uint64_t find_tag(struct regenerable *known, const struct context *context, const char *path)
{
    struct file_state state;
    OWNED_FD folder = sandbox_open(context->sandbox, path, O_PATH | O_DIRECTORY);
    if (folder < 0 || !file_state_read(folder, "", &state) || !state.id.born_ns)
        return REGENERABLE_NEVER;
    for (size_t i = 0; i < COUNT(known->tagged); i++)
        if (file_id_same(&known->tagged[i].id, &state.id))
            return known->tagged[i].since_ns;
    uint64_t since_ns = read_tag(known, folder, state.id.born_ns);
    if (since_ns != REGENERABLE_NEVER)
        known->tagged[known->tagged_count++ % COUNT(known->tagged)] =
            (struct tagged){state.id, since_ns};
    return since_ns;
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
    uint64_t since_ns = REGENERABLE_NEVER;
    if (!streq(parent, path) && zones_is_gated(context->zones, parent)) {
        since_ns = table_find(table_regenerable_folders, path_base(path))
                       ? 0
                       : find_folder(known, context, parent)->since_ns;
        if (since_ns == REGENERABLE_NEVER)
            since_ns = find_tag(known, context, path);
    }
    struct folder *folder = &known->folders[known->folder_count++ % COUNT(known->folders)];
    free(folder->path);
    *folder = (struct folder){xstrdup(path), now, since_ns, false};
    return folder;
}

uint64_t regenerable_since(struct regenerable *known, const struct context *context,
                           const char *path, bool is_folder)
{
    if (path_is_in_dot_git(path))
        return REGENERABLE_NEVER;
    if (is_folder)
        return find_folder(known, context, path)->since_ns;
    OWNED char *parent = path_parent(path);
    uint64_t since_ns = find_folder(known, context, parent)->since_ns;
    bool is_tag = since_ns != REGENERABLE_NEVER && streq(path_base(path), TAG_NAME);
    return since_ns && !is_tag && !table_matches(table_regenerable_files, path_base(path), 0)
               ? since_ns
               : 0;
}

/* git is first asked about the whole folder, if `by_folder`, which spares a question for each file.
 */
static enum judgement test_name(struct regenerable *known, const struct fact_source *source,
                                const struct change *change, const char *name, bool by_folder,
                                bool *result)
{
    *result = false;
    uint64_t since_ns = regenerable_since(known, source->facts->context, name, change->folder);
    if (since_ns == REGENERABLE_NEVER ||
        (!change->folder && file_state_of(change->st).id.born_ns < since_ns))
        return JUDGE_ALLOW;
    *result = fact_source_knows_ignored(source, change, name);
    if (*result)
        return JUDGE_ALLOW;
    OWNED char *parent = path_parent(name);
    struct folder *folder = find_folder(known, source->facts->context, parent);
    unsigned facts = 0;
    enum judgement asked = JUDGE_ALLOW;
    if (by_folder && folder->since_ns != REGENERABLE_NEVER && !folder->untracked) {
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

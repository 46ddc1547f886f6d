/* A file is ignored when the rules say so both as they are and as they were before the agent. */
#include <fcntl.h>
#include <uthash.h>

#include "supervisor/git/helper/helper.h"
#include "util/fd.h"
#include "util/path.h"

#define DEPTH_MAX 256

struct parsed {
    UT_hash_handle hh;
    char *path;
    struct stat st;
    struct patterns patterns;
};

enum era {
    NOW,
    BEFORE,
    ERAS
};

/* An ignore file, or the lack of one. */
struct source {
    char *path;
    size_t depth; /* of its folder below the work tree */
    const struct parsed *file;
    const struct patterns *rules[ERAS];
};

static struct parsed *cache;

static const struct parsed *load(const char *path)
{
    struct stat st;
    struct parsed *file;
    if (lstat(path, &st) < 0 || !S_ISREG(st.st_mode))
        return NULL;
    HASH_FIND_STR(cache, path, file);
    if (file && same_version(&file->st, &st))
        return file;
    if (!file) {
        file = xcalloc(1, sizeof(*file));
        file->path = xstrdup(path);
        HASH_ADD_KEYPTR(hh, cache, file->path, strlen(path), file);
    }
    OWNED_BUF text = {0};
    file->st = st;
    bool readable = fd_read_file(AT_FDCWD, path, O_NOFOLLOW, IGNORE_BYTES_MAX, &text);
    patterns_free(&file->patterns);
    patterns_parse(&file->patterns, readable ? buf_str(&text) : IGNORE_NOTHING);
    return file;
}

static const struct patterns *unknown_rules(void)
{
    static struct patterns rules;
    if (!rules.count)
        patterns_parse(&rules, IGNORE_NOTHING);
    return &rules;
}

static void settle(struct source *source)
{
    const struct parsed *file = source->file;
    const struct patterns *kept = notes_kept(source->path);
    source->rules[NOW] = file ? &file->patterns : kept;
    source->rules[BEFORE] = kept;
    if (!file || kept)
        return;
    OWNED char *folder = path_parent(source->path);
    if (changed_by_alias(&file->st, notes_started_ms()))
        source->rules[BEFORE] = unknown_rules();
    else if (!notes_moved_here(folder))
        source->rules[BEFORE] = &file->patterns;
}

/* Later sources win, and nothing comes back from within an ignored folder. */
static bool ignored_in(enum era era, const struct source *sources, size_t count,
                       const struct strv *names, bool is_folder)
{
    for (size_t depth = 1; depth <= names->count; depth++) {
        enum ruling ruling = RULING_NONE;
        for (size_t i = count; i-- > 0 && ruling == RULING_NONE;) {
            const struct source *s = &sources[i];
            if (s->rules[era] && s->depth < depth)
                ruling = patterns_judge(s->rules[era], names->items + s->depth, depth - s->depth,
                                        is_folder || depth < names->count);
        }
        if (ruling == RULING_IGNORE)
            return true;
    }
    return false;
}

bool ignore_covers(const struct repo *repo, const char *relative, bool is_folder)
{
    OWNED_STRV names = {0};
    OWNED_STRV paths = {0};
    OWNED_BUF folder = {0};
    OWNED char *copy = xstrdup(relative);
    strv_add(&paths, repo->exclude_path);
    buf_puts(&folder, repo->top);
    for (char *rest = copy; rest;) {
        const char *name = strsep(&rest, "/");
        if (names.count == DEPTH_MAX)
            return false;
        strv_add(&names, name);
        strv_add_owned(&paths, path_join(buf_str(&folder), ".gitignore"));
        buf_putc(&folder, '/');
        buf_puts(&folder, name);
    }

    size_t count = paths.count + 1;
    OWNED struct source *sources = xcalloc(count, sizeof(*sources));
    sources[0].rules[NOW] = sources[0].rules[BEFORE] = notes_global();
    for (size_t i = 0; i < paths.count; i++)
        sources[i + 1] = (struct source){
            .path = paths.items[i], .depth = i ? i - 1 : 0, .file = load(paths.items[i])};
    /* After the files, so that every change that we saw has its note. */
    if (!notes_read())
        return false;
    bool differ = false;
    for (size_t i = 1; i < count; i++) {
        settle(&sources[i]);
        differ |= sources[i].rules[NOW] != sources[i].rules[BEFORE];
    }
    return ignored_in(NOW, sources, count, &names, is_folder) &&
           (!differ || ignored_in(BEFORE, sources, count, &names, is_folder));
}

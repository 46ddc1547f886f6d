/* supervisor/git/helper/ignore.c - decide whether a file is ignored.
 * Promises: a file is ignored only if the rules say so both as they are now and as they were before
 *           the agent touched them. supervisor/git/ignore_history.h says why. */
#include <fcntl.h>
#include <uthash.h>

#include "supervisor/git/helper/helper.h"
#include "supervisor/git/moved_folders.h"
#include "util/fd.h"
#include "util/path.h"

#define DEPTH_MAX 256 /* a file in deeper folders is not ignored */

/* An ignore file that has been read from the disk, or is in the history, or both. */
struct ignore_file {
    char *path;
    struct stat st; /* of the version that `on_disk` was read from */
    struct patterns on_disk;
    struct patterns kept; /* from the history; `items` is NULL if the agent has not touched it */
    UT_hash_handle hh;
};

enum era {
    NOW,
    BEFORE,
    ERA_COUNT
};

/* A place where an ignore file could give rules for the file in question. */
struct source {
    char *path;
    size_t depth;                            /* of its folder below the work tree */
    const struct ignore_file *file;          /* NULL if the disk has none there */
    const struct patterns *rules[ERA_COUNT]; /* NULL for no rules */
};

/* An index as it was before the agent first changed it. It is parsed when it is first needed. */
struct first_index {
    char *path;
    struct buf text;
    struct index index;
    bool parsed, unreadable;
    struct first_index *next;
};

static struct ignore_file *ignore_files;

/* What has been read of the supervisor's ignore history, apart from the kept rules. */
static struct {
    off_t offset;
    bool incomplete;
    int64_t started_ms;
    struct patterns global;
    struct patterns unknown; /* IGNORE_NOTHING */
    struct known_folder *folders;
    struct first_index *indexes;
} history;

static struct ignore_file *find_or_add(const char *path)
{
    struct ignore_file *file;
    HASH_FIND_STR(ignore_files, path, file);
    if (!file) {
        file = xcalloc(1, sizeof(*file));
        file->path = xstrdup(path);
        HASH_ADD_KEYPTR(hh, ignore_files, file->path, strlen(path), file);
    }
    return file;
}

/* Returns NULL if there is no regular file. Like git, this does not follow a symlink. */
static const struct ignore_file *read_from_disk(const char *path)
{
    struct stat st;
    if (lstat(path, &st) < 0 || !S_ISREG(st.st_mode))
        return NULL;
    struct ignore_file *file = find_or_add(path);
    if (stat_same_version(&file->st, &st))
        return file;
    OWNED_BUF text = {0};
    file->st = st;
    bool readable = fd_read_file(AT_FDCWD, path, O_NOFOLLOW, IGNORE_BYTES_MAX, &text);
    patterns_parse(&file->on_disk, readable ? buf_str(&text) : IGNORE_NOTHING);
    return file;
}

static void apply_record(const struct ignore_record *record, const char *path, const char *text)
{
    if (record->kind == RECORD_START) {
        history.started_ms = record->started_ms;
        patterns_parse(&history.global, text);
        patterns_parse(&history.unknown, IGNORE_NOTHING);
    } else if (record->kind == RECORD_RULES) {
        patterns_parse(&find_or_add(path)->kept, text);
    } else if (record->kind == RECORD_FOLDER) {
        moved_folders_note(&history.folders, record->device, record->inode, path);
    } else if (record->kind == RECORD_INDEX) {
        struct first_index *first = xcalloc(1, sizeof *first);
        *first = (struct first_index){xstrdup(path), .next = history.indexes};
        buf_add(&first->text, text, record->text_size - 1);
        history.indexes = first;
    } else {
        history.incomplete = true;
    }
}

/* Read the records that are new. False if some have been lost. A record that is only half written
 * can wait, since the change that it announces has not been made yet. */
static bool read_history(void)
{
    struct stat st;
    struct ignore_record record;
    if (fstat(WIRE_HISTORY, &st) < 0 || !st.st_size)
        return false;
    while (history.offset < st.st_size &&
           pread(WIRE_HISTORY, &record, sizeof(record), history.offset) == sizeof(record)) {
        size_t size = record.path_size + record.text_size;
        off_t strings_offset = history.offset + (off_t)sizeof(record);
        OWNED char *strings = xcalloc(size, 1);
        if (pread(WIRE_HISTORY, strings, size, strings_offset) != (ssize_t)size)
            break;
        history.offset = strings_offset + (off_t)size;
        apply_record(&record, strings, strings + record.path_size);
    }
    return !history.incomplete;
}

bool ignore_was_tracked(const struct repo *repo, const char *relative, bool is_folder)
{
    if (!read_history())
        return true;
    struct first_index *first = history.indexes;
    while (first && !streq(first->path, repo->index_path))
        first = first->next;
    if (first && !first->parsed) {
        first->unreadable = !index_parse(&first->index, &first->text, first->path, repo->id_bytes);
        first->parsed = true;
        buf_free(&first->text);
    }
    return first && (first->unreadable || index_tracks(&first->index, relative, is_folder));
}

static void choose_rules(struct source *source)
{
    const struct ignore_file *file = source->file, *known;
    HASH_FIND_STR(ignore_files, source->path, known);
    const struct patterns *kept = known && known->kept.items ? &known->kept : NULL;
    /* The rules of a deleted ignore file stand, so that `rm -r` is judged alike for every file. */
    source->rules[NOW] = file ? &file->on_disk : kept;
    source->rules[BEFORE] = kept;
    if (!file || kept)
        return;
    /* The agent has not touched this path. It may yet have changed the file through another hard
     * link, or have brought it here inside a folder. */
    OWNED char *folder = path_parent(source->path);
    if (changed_through_link(&file->st, history.started_ms))
        source->rules[BEFORE] = &history.unknown;
    else if (!moved_folders_lead_to(history.folders, AT_FDCWD, folder))
        source->rules[BEFORE] = &file->on_disk;
}

/* As in git, a later source overrides an earlier one, and no rule can bring back a file that lies
 * in an ignored folder. */
static bool ignored_in(enum era era, const struct source *sources, size_t count,
                       const struct strv *names, bool is_folder)
{
    for (size_t depth = 1; depth <= names->count; depth++) {
        enum pattern_effect effect = PATTERN_NONE;
        for (size_t i = count; i-- > 0 && effect == PATTERN_NONE;) {
            const struct source *s = &sources[i];
            if (s->rules[era] && s->depth < depth)
                effect = patterns_match(s->rules[era], names->items + s->depth, depth - s->depth,
                                        is_folder || depth < names->count);
        }
        if (effect == PATTERN_IGNORES)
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

    /* The sources are the global excludes, info/exclude, and each folder's .gitignore. */
    size_t count = paths.count + 1;
    OWNED struct source *sources = xcalloc(count, sizeof(*sources));
    sources[0].rules[NOW] = sources[0].rules[BEFORE] = &history.global;
    for (size_t i = 0; i < paths.count; i++)
        sources[i + 1] = (struct source){
            .path = paths.items[i], .depth = i ? i - 1 : 0, .file = read_from_disk(paths.items[i])};
    /* The history is read after the files, so that it has a record of every change seen in them. */
    if (!read_history())
        return false;
    bool differ = false;
    for (size_t i = 1; i < count; i++) {
        choose_rules(&sources[i]);
        differ |= sources[i].rules[NOW] != sources[i].rules[BEFORE];
    }
    return ignored_in(NOW, sources, count, &names, is_folder) &&
           (!differ || ignored_in(BEFORE, sources, count, &names, is_folder));
}

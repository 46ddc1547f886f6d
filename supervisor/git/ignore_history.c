#include "supervisor/git/ignore_history.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <uthash.h>

#include "supervisor/git/wire.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define JOURNAL_BYTES_MAX (64 << 20)

/* An ignore file by its path, or a folder by its identity. */
struct noted {
    UT_hash_handle hh;
    char *key;
    char *place; /* a folder's first path; NULL once it has been seen at another */
};

static struct noted *find(const struct journal *j, const char *key)
{
    struct noted *noted;
    HASH_FIND_STR(j->noted, key, noted);
    return noted;
}

static void remember(struct journal *j, const char *key, const char *place)
{
    struct noted *noted = xcalloc(1, sizeof(*noted));
    noted->key = xstrdup(key);
    noted->place = xstrdup(place);
    HASH_ADD_KEYPTR(hh, j->noted, noted->key, strlen(key), noted);
}

static void append(struct journal *j, struct note note, const char *path, const char *text)
{
    OWNED_BUF bytes = {0};
    note.path_size = strlen(path) + 1;
    note.text_size = strlen(text) + 1;
    j->size += sizeof(note) + note.path_size + note.text_size;
    if (j->size >= JOURNAL_BYTES_MAX)
        note.kind = NOTE_FULL;
    buf_add(&bytes, &note, sizeof(note));
    buf_add(&bytes, path, note.path_size);
    buf_add(&bytes, text, note.text_size);
    /* The helper trusts no ignore file once the journal has shrunk. */
    if (!fd_write_all(j->fd, bytes.data, bytes.len) && ftruncate(j->fd, 0) == 0)
        j->size = JOURNAL_BYTES_MAX;
}

static int open_inside(const struct journal *j, const char *path, int flags)
{
    return fd_openat2(j->root, path, flags, 0, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

/* NULL when there is no folder at `path`. */
static char *folder_key(const struct journal *j, const char *path, struct stat *st)
{
    OWNED_FD folder = open_inside(j, path, O_PATH | O_DIRECTORY);
    if (folder < 0 || fstat(folder, st) < 0)
        return NULL;
    return xasprintf("%jx:%jx", (uintmax_t)st->st_dev, (uintmax_t)st->st_ino);
}

static bool moved_here(const struct journal *j, const char *folder)
{
    OWNED char *path = xstrdup(folder);
    for (char *end = strchr(path, 0); end > path; end = strrchr(path, '/')) {
        struct stat st;
        *end = 0;
        OWNED char *key = folder_key(j, path, &st);
        const struct noted *noted = key ? find(j, key) : NULL;
        if (noted && (!noted->place || !streq(noted->place, path)))
            return true;
    }
    return false;
}

static void keep_rules(struct journal *j, const char *path, bool even_if_missing)
{
    if (find(j, path))
        return;
    struct stat st;
    OWNED char *parent = path_parent(path);
    OWNED_FD folder = open_inside(j, parent, O_PATH | O_DIRECTORY);
    const char *name = path_base(path), *rules = "";
    bool exists = folder >= 0 && fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
    if (!exists && !even_if_missing)
        return;
    OWNED_BUF text = {0};
    if (exists && S_ISREG(st.st_mode) && !moved_here(j, parent)) {
        bool known = !changed_by_alias(&st, j->started_ms) &&
                     fd_read_file(folder, name, O_NOFOLLOW, IGNORE_BYTES_MAX, &text);
        rules = known ? buf_str(&text) : IGNORE_NOTHING;
    }
    remember(j, path, NULL);
    append(j, (struct note){.kind = NOTE_KEPT}, path, rules);
}

/* The folder may be about to move. Its ignore files must not count at the new place, and what its
 * own one excepts must stay excepted at the old. */
static void note_folder(struct journal *j, const char *path)
{
    struct stat st;
    OWNED char *key = folder_key(j, path, &st);
    if (!key)
        return;
    struct note note = {.kind = NOTE_FOLDER, .id = {st.st_dev, st.st_ino}};
    struct noted *noted = find(j, key);
    if (!noted) {
        OWNED char *rules = path_join(path, ".gitignore");
        remember(j, key, path);
        append(j, note, path, "");
        keep_rules(j, rules, false);
    } else if (noted->place && !streq(noted->place, path)) {
        free(TAKE(noted->place));
        append(j, note, "", "");
    }
}

void journal_before_change(struct journal *j, const char *path, bool may_be_folder)
{
    pthread_mutex_lock(&j->lock);
    if (j->size < JOURNAL_BYTES_MAX) {
        if (ends_with(path, "/.gitignore") || ends_with(path, "/info/exclude"))
            keep_rules(j, path, true);
        if (may_be_folder)
            note_folder(j, path);
    }
    pthread_mutex_unlock(&j->lock);
}

void journal_open(struct journal *j, int root, const char *global_excludes)
{
    *j = (struct journal){.fd = memfd_create("git-journal", MFD_CLOEXEC), .root = root};
    pthread_mutex_init(&j->lock, NULL);
    j->started_ms = clock_ms(CLOCK_REALTIME_COARSE);
    struct note note = {.kind = NOTE_GLOBAL, .started_ms = j->started_ms};
    append(j, note, "", global_excludes);
}

void journal_close(struct journal *j)
{
    struct noted *noted = j->noted;
    HASH_CLEAR(hh, j->noted);
    while (noted) {
        struct noted *next = noted->hh.next;
        free(noted->key);
        free(noted->place);
        free(noted);
        noted = next;
    }
    fd_drop(&j->fd);
    pthread_mutex_destroy(&j->lock);
}

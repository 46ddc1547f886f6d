#include "supervisor/git/journal.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <uthash.h>

#include "supervisor/git/wire.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define JOURNAL_BYTES_MAX (64 << 20)
#define IGNORE_NOTHING "!*\n"

struct noted {
    UT_hash_handle hh;
    char key[];
};

static bool first_time(struct journal *j, const char *key)
{
    struct noted *noted;
    size_t length = strlen(key);
    HASH_FIND(hh, j->noted, key, length, noted);
    if (noted)
        return false;
    noted = xcalloc(1, sizeof(*noted) + length + 1);
    memcpy(noted->key, key, length + 1);
    HASH_ADD_KEYPTR(hh, j->noted, noted->key, length, noted);
    return true;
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
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, j->root, path, &how, sizeof(how));
}

static void keep_rules(struct journal *j, const char *path, bool even_if_missing)
{
    OWNED char *parent = path_parent(path);
    OWNED_FD folder = open_inside(j, parent, O_PATH | O_DIRECTORY);
    OWNED_BUF text = {0};
    bool read =
        folder >= 0 && fd_read_file(folder, path_base(path), O_NOFOLLOW, IGNORE_BYTES_MAX, &text);
    bool missing = !read && (errno == ENOENT || errno == ELOOP);
    const char *rules = read || missing ? buf_str(&text) : IGNORE_NOTHING;
    if ((!missing || even_if_missing) && first_time(j, path))
        append(j, (struct note){.kind = NOTE_KEPT}, path, rules);
}

/* The folder may be about to move. Its ignore files must not count at the new place, and what its
 * own one excepts must stay excepted at the old. */
static void note_folder(struct journal *j, const char *path)
{
    struct stat st;
    OWNED_FD folder = open_inside(j, path, O_PATH | O_DIRECTORY);
    if (folder < 0 || fstat(folder, &st) < 0)
        return;
    OWNED char *key = xasprintf("%jx:%jx", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
    OWNED char *rules = path_join(path, ".gitignore");
    if (first_time(j, key))
        append(j, (struct note){.kind = NOTE_FOLDER, .id = {st.st_dev, st.st_ino}}, path, "");
    keep_rules(j, rules, false);
}

void journal_before_change(struct journal *j, const char *path)
{
    pthread_mutex_lock(&j->lock);
    if (j->size < JOURNAL_BYTES_MAX) {
        if (ends_with(path, "/.gitignore") || ends_with(path, "/info/exclude"))
            keep_rules(j, path, true);
        note_folder(j, path);
    }
    pthread_mutex_unlock(&j->lock);
}

void journal_open(struct journal *j, int root, const char *global_excludes)
{
    *j = (struct journal){.fd = memfd_create("git-journal", MFD_CLOEXEC), .root = root};
    pthread_mutex_init(&j->lock, NULL);
    struct note note = {.kind = NOTE_GLOBAL, .started_ms = clock_ms(CLOCK_REALTIME_COARSE)};
    append(j, note, "", global_excludes);
}

void journal_close(struct journal *j)
{
    struct noted *noted = j->noted;
    HASH_CLEAR(hh, j->noted);
    while (noted) {
        struct noted *next = noted->hh.next;
        free(noted);
        noted = next;
    }
    fd_drop(&j->fd);
    pthread_mutex_destroy(&j->lock);
}

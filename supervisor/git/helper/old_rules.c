#include <unistd.h>
#include <uthash.h>

#include "supervisor/git/helper/helper.h"

struct entry {
    UT_hash_handle hh;
    struct note_file id;
    char *path;
    struct patterns patterns;
};

static struct {
    off_t offset;
    bool lost;
    int64_t started_ms;
    struct patterns global;
    struct entry *kept, *folders;
} notes;

static void take_note(const struct note *note, const char *path, const char *text)
{
    if (note->kind == NOTE_FULL) {
        notes.lost = true;
    } else if (note->kind == NOTE_GLOBAL) {
        notes.started_ms = note->started_ms;
        patterns_parse(&notes.global, text);
    } else {
        struct entry *entry = xcalloc(1, sizeof(*entry));
        entry->id = note->id;
        entry->path = xstrdup(path);
        if (note->kind == NOTE_KEPT) {
            patterns_parse(&entry->patterns, text);
            HASH_ADD_KEYPTR(hh, notes.kept, entry->path, strlen(path), entry);
        } else {
            struct entry *earlier;
            HASH_REPLACE(hh, notes.folders, id, sizeof(entry->id), entry, earlier);
            if (earlier)
                free(earlier->path);
            free(earlier);
        }
    }
}

/* A note that is still being written is about a change that has not happened yet. */
static bool read_note(void)
{
    struct note note;
    if (pread(WIRE_JOURNAL, &note, sizeof(note), notes.offset) != sizeof(note))
        return false;
    size_t size = note.path_size + note.text_size;
    off_t body_offset = notes.offset + (off_t)sizeof(note);
    OWNED char *body = xcalloc(size, 1);
    if (pread(WIRE_JOURNAL, body, size, body_offset) != (ssize_t)size)
        return false;
    notes.offset = body_offset + (off_t)size;
    take_note(&note, body, body + note.path_size);
    return true;
}

bool notes_read(void)
{
    struct stat st;
    if (fstat(WIRE_JOURNAL, &st) < 0 || !st.st_size)
        return false;
    while (notes.offset < st.st_size && read_note())
        continue;
    return !notes.lost;
}

const struct patterns *notes_global(void)
{
    return &notes.global;
}

const struct patterns *notes_kept(const char *path)
{
    struct entry *entry;
    HASH_FIND_STR(notes.kept, path, entry);
    return entry ? &entry->patterns : NULL;
}

bool notes_moved_here(const char *folder)
{
    OWNED char *path = xstrdup(folder);
    for (char *end = strchr(path, 0); notes.folders && end > path; end = strrchr(path, '/')) {
        struct stat st;
        struct entry *entry;
        struct note_file id;
        *end = 0;
        if (lstat(path, &st) < 0 || !S_ISDIR(st.st_mode))
            return true;
        memset(&id, 0, sizeof(id));
        id.device = st.st_dev;
        id.inode = st.st_ino;
        HASH_FIND(hh, notes.folders, &id, sizeof(id), entry);
        if (entry && !streq(entry->path, path))
            return true;
    }
    return false;
}

int64_t notes_started_ms(void)
{
    return notes.started_ms;
}

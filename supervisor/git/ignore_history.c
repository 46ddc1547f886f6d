#include "supervisor/git/ignore_history.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <search.h>
#include <sys/mman.h>

#include "supervisor/git/wire.h"
#include "util/clock.h"
#include "util/fd.h"
#include "util/path.h"

#define HISTORY_BYTES_MAX (128 << 20)
#define FIRST_INDEX_BYTES_MAX (32 << 20)

/* The record's text_size is needed only for a text that holds a NUL. */
static void append(struct ignore_history *history, struct ignore_record record, const char *path,
                   const char *text)
{
    OWNED_BUF bytes = {0};
    record.path_size = strlen(path) + 1;
    record.text_size = (record.text_size ? record.text_size : strlen(text)) + 1;
    history->size += sizeof(record) + record.path_size + record.text_size;
    if (history->size >= HISTORY_BYTES_MAX)
        record.kind = RECORD_FULL;
    buf_add(&bytes, &record, sizeof(record));
    buf_add(&bytes, path, record.path_size);
    buf_add(&bytes, text, record.text_size);
    /* An empty file tells the helper that records are lost. */
    if (!fd_write_all(history->fd, bytes.data, bytes.len) && ftruncate(history->fd, 0) == 0)
        history->size = HISTORY_BYTES_MAX;
}

/* The agent chose the path, so it is kept inside the sandbox's root, and no symlink is followed. */
static int open_folder(const struct ignore_history *history, const char *path)
{
    return fd_openat2(history->root, path, O_PATH | O_DIRECTORY, 0,
                      RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Record what the ignore file at `path` says, unless that has been done. A file that is missing, or
 * that the agent has moved here inside a folder, is recorded as having no rules. */
static void record_rules(struct ignore_history *history, const char *path, bool even_if_missing)
{
    if (tfind(path, &history->recorded, compare_paths))
        return;
    struct stat st;
    OWNED char *parent = path_parent(path);
    OWNED_FD folder = open_folder(history, parent);
    const char *name = path_base(path), *rules = "";
    bool exists = folder >= 0 && fstatat(folder, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
    if (!exists && !even_if_missing)
        return;
    OWNED_BUF text = {0};
    if (exists && S_ISREG(st.st_mode) &&
        !moved_folders_lead_to(history->folders, history->root, parent)) {
        bool known = !changed_through_link(&st, history->started_ms) &&
                     fd_read_file(folder, name, O_NOFOLLOW, IGNORE_BYTES_MAX, &text);
        rules = known ? buf_str(&text) : IGNORE_NOTHING;
    }
    if (!tsearch(xstrdup(path), &history->recorded, compare_paths))
        abort(); /* out of memory */
    append(history, (struct ignore_record){.kind = RECORD_RULES}, path, rules);
}

/* An index that cannot be recorded is recorded as empty, which the helper takes for unreadable. */
static void record_index(struct ignore_history *history, const char *path)
{
    if (tfind(path, &history->recorded, compare_paths))
        return;
    if (!tsearch(xstrdup(path), &history->recorded, compare_paths))
        abort(); /* out of memory */
    OWNED char *parent = path_parent(path);
    OWNED_FD folder = open_folder(history, parent);
    OWNED_BUF text = {0};
    if (!fd_read_file(folder, path_base(path), O_NOFOLLOW, FIRST_INDEX_BYTES_MAX, &text)) {
        if (errno == ENOENT)
            return;
        buf_truncate(&text, 0);
    }
    append(history, (struct ignore_record){RECORD_INDEX, .text_size = text.len}, path,
           buf_str(&text));
}

/* The folder may be about to move. Its place is recorded, so that its ignore files will not count
 * at the new place. Its own .gitignore is recorded too, because the "!" lines in it must go on
 * counting at the old place. */
static void record_folder(struct ignore_history *history, const char *path)
{
    struct stat st;
    OWNED_FD folder = open_folder(history, path);
    if (folder < 0 || fstat(folder, &st) < 0)
        return;
    struct ignore_record record = {RECORD_FOLDER, .device = st.st_dev, .inode = st.st_ino};
    enum folder_news news = moved_folders_note(&history->folders, st.st_dev, st.st_ino, path);
    if (news != FOLDER_NO_NEWS)
        append(history, record, path, "");
    if (news == FOLDER_FIRST_SEEN) {
        OWNED char *ignore_file = path_join(path, ".gitignore");
        record_rules(history, ignore_file, false);
    }
}

void ignore_history_before_change(struct ignore_history *history, const char *path,
                                  bool may_be_folder)
{
    pthread_mutex_lock(&history->lock);
    if (history->size < HISTORY_BYTES_MAX) {
        if (ends_with(path, "/.gitignore") || ends_with(path, "/info/exclude"))
            record_rules(history, path, true);
        if (ends_with(path, "/index") && strstr(path, ".git/"))
            record_index(history, path);
        if (may_be_folder)
            record_folder(history, path);
    }
    pthread_mutex_unlock(&history->lock);
}

void ignore_history_open(struct ignore_history *history, int root, const char *global_excludes)
{
    *history = (struct ignore_history){memfd_create("ignore-history", MFD_CLOEXEC), root,
                                       .started_ms = clock_ms(CLOCK_REALTIME_COARSE)};
    pthread_mutex_init(&history->lock, NULL);
    struct ignore_record record = {RECORD_START, .started_ms = history->started_ms};
    append(history, record, "", global_excludes ? global_excludes : "");
}

void ignore_history_close(struct ignore_history *history)
{
    tdestroy(history->recorded, free);
    moved_folders_free(&history->folders);
    fd_drop(&history->fd);
    pthread_mutex_destroy(&history->lock);
}

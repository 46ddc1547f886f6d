#include "supervisor/undo/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "util/clock.h"
#include "util/fd.h"

#define MAGIC "agentsup-undo "
#define HEADER MAGIC "1\n"
#define JOURNAL_MAX ((size_t)4 << 30)
#define COPY_CHUNK (1 << 24)

struct copy_name {
    char text[24];
};

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

struct file_state file_state_of(const struct statx *st)
{
    uint64_t device = (uint64_t)st->stx_dev_major << 32 | st->stx_dev_minor;
    return (struct file_state){{device, st->stx_ino, nanoseconds(st->stx_btime)},
                               st->stx_mode,
                               st->stx_size,
                               nanoseconds(st->stx_mtime)};
}

bool file_state_read(int dir, const char *name, struct file_state *state)
{
    struct statx st;
    if (statx(dir, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
              &st) < 0)
        return false;
    *state = file_state_of(&st);
    return true;
}

/* Device numbers can change at a reboot, so they count only where there is no birth time. */
bool file_id_same(const struct file_id *a, const struct file_id *b)
{
    return a->inode == b->inode && a->born_ns == b->born_ns &&
           (a->born_ns || a->device == b->device);
}

int undo_open(const char *path, int flags)
{
    return fd_openat2(AT_FDCWD, path, flags, 0, RESOLVE_NO_SYMLINKS);
}

int journal_folder(const char *state_dir, const char *session, bool create)
{
    const char *const levels[] = {"sessions", session, "undo"};
    int folder = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < COUNT(levels) && folder >= 0; i++) {
        OWNED_FD parent = folder;
        /* The chmod undoes the umask, which on the gate's thread is the last caller's. */
        if (create &&
            (mkdirat(parent, levels[i], 0700) < 0 ? errno != EEXIST
                                                  : fchmodat(parent, levels[i], 0700, 0) < 0))
            return -1;
        folder = openat(parent, levels[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    return folder;
}

static int create_private(int folder, const char *name, int flags)
{
    OWNED_FD fd = openat(folder, name, O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0600);
    return fd >= 0 && fchmod(fd, 0600) == 0 ? fd_take(&fd) : -1;
}

int journal_create(int folder, const char *name)
{
    OWNED_FD fd = create_private(folder, name, O_APPEND);
    off_t size = fd < 0 ? -1 : lseek(fd, 0, SEEK_END);
    /* What is there of the header is from an attempt that ran out of room. */
    bool ready = size >= (off_t)strlen(HEADER) ||
                 (size >= 0 && fd_write_all(fd, &HEADER[size], strlen(HEADER) - (size_t)size));
    return ready ? fd_take(&fd) : -1;
}

/* A torn entry would hide all that follow. If it cannot be cut off, none may follow. */
bool journal_write(int fd, const struct buf *text)
{
    size_t done = 0;
    for (ssize_t more = 0; done < text->len; done += (size_t)more)
        if ((more = TEMP_FAILURE_RETRY(write(fd, text->data + done, text->len - done))) <= 0)
            break;
    if (done == 0 || done == text->len)
        return done > 0;
    int error = errno;
    if (ftruncate(fd, lseek(fd, 0, SEEK_END) - (off_t)done) < 0) {
        OWNED_FD full = open("/dev/full", O_WRONLY | O_CLOEXEC);
        if (full >= 0)
            dup3(full, fd, O_CLOEXEC);
    }
    errno = error;
    return false;
}

/* Backwards from `end`, after a space. Three entries go with each new file, and printf is slow. */
static char *put_hex(char *end, uint64_t number)
{
    do
        *--end = "0123456789abcdef"[number % 16];
    while (number /= 16);
    *--end = ' ';
    return end;
}

void journal_format(struct buf *text, struct journal_entry *entry)
{
    const struct file_state *state = &entry->state;
    entry->time_ms = (uint64_t)clock_wall_ms();
    const uint64_t numbers[] = {entry->time_ms,   entry->ticket,     entry->flags,      entry->copy,
                                state->id.device, state->id.inode,   state->id.born_ns, state->mode,
                                state->size,      state->modified_ns};
    char room[COUNT(numbers) * 17 + 2], *head = room + sizeof room;
    *--head = '\0';
    for (size_t i = COUNT(numbers); i-- > 0;)
        head = put_hex(head, numbers[i]);
    *--head = (char)entry->op;

    const char *fields[] = {head, entry->path ? entry->path : "", entry->other ? entry->other : ""};
    for (size_t i = 0; i < COUNT(fields); i++)
        buf_add(text, fields[i], strlen(fields[i]) + 1);
}

bool journal_append(int fd, struct journal_entry *entry)
{
    OWNED_BUF text = {0};
    journal_format(&text, entry);
    return journal_write(fd, &text);
}

static bool parse_head(const char *head, struct journal_entry *entry)
{
    struct file_state *state = &entry->state;
    uint64_t *numbers[] = {&entry->time_ms,   &entry->ticket,     &entry->flags,      &entry->copy,
                           &state->id.device, &state->id.inode,   &state->id.born_ns, &state->mode,
                           &state->size,      &state->modified_ns};
    if (!*head || !strchr("CLDMXWHSP", *head))
        return false;
    entry->op = (enum op) * head++;
    for (size_t i = 0; i < COUNT(numbers); i++) {
        char *end = NULL;
        if (*head != ' ')
            return false;
        *numbers[i] = strtoull(head, &end, 16);
        head = end;
    }
    return !*head;
}

bool journal_read(int folder, const char *name, struct journal_entries *entries, struct err *e)
{
    OWNED_BUF text = {0};
    if (!fd_read_file(folder, name, 0, JOURNAL_MAX, &text))
        return errno == ENOENT || err_set(e, errno, "read the undo %s", name);
    entries->length = strlen(HEADER);
    if (text.len <= strlen(HEADER) && starts_with(HEADER, buf_str(&text)))
        return true;
    if (!starts_with(text.data, HEADER))
        return err_set(e, 0,
                       starts_with(text.data, MAGIC)
                           ? "the undo %s was written by a newer agentsup; upgrade it"
                           : "the undo %s is damaged",
                       name);

    const char *end = buf_str(&text) + text.len;
    for (const char *at = buf_str(&text) + strlen(HEADER); at < end;) {
        const char *fields[3];
        size_t found = 0;
        for (; found < COUNT(fields) && at + strlen(at) < end; at += strlen(at) + 1)
            fields[found++] = at;
        if (found < COUNT(fields) || !*fields[0]) /* cut short by a crash */
            break;
        if ((entries->count & (entries->count - 1)) == 0)
            entries->items =
                xreallocarray(entries->items, entries->count * 2, sizeof *entries->items);
        struct journal_entry *entry = &entries->items[entries->count++];
        *entry = (struct journal_entry){.path = fields[1], .other = fields[2]};
        if (!parse_head(fields[0], entry))
            return err_set(e, 0, "the undo %s is damaged at entry %zu", name, entries->count);
        entries->length = (size_t)(at - text.data);
    }
    entries->text = buf_take(&text);
    return true;
}

void journal_entries_free(struct journal_entries *entries)
{
    free(entries->items);
    free(entries->text);
    *entries = (struct journal_entries){0};
}

static struct copy_name name_of(uint64_t number)
{
    struct copy_name name;
    snprintf(name.text, sizeof name.text, "%" PRIx64, number);
    return name;
}

bool copy_share(int folder, uint64_t number, int from_folder, uint64_t from_number)
{
    return linkat(from_folder, name_of(from_number).text, folder, name_of(number).text, 0) == 0;
}

void copy_drop(int folder, uint64_t number)
{
    unlinkat(folder, name_of(number).text, 0);
}

static bool abandon(int folder, uint64_t number, int error)
{
    copy_drop(folder, number);
    errno = error;
    return false;
}

/* Through the host's path, since the sandbox's mount of the same file system gives EXDEV. */
bool copy_link(int folder, uint64_t number, const char *path, const struct file_id *id)
{
    struct file_state kept;
    if (linkat(AT_FDCWD, path, folder, name_of(number).text, 0) < 0)
        return false;
    return (file_state_read(folder, name_of(number).text, &kept) && file_id_same(&kept.id, id)) ||
           abandon(folder, number, ESTALE);
}

bool copy_content(int from, int to)
{
    struct stat st;
    if (ioctl(to, FICLONE, from) == 0)
        return true;
    if (fstat(from, &st) < 0)
        return false;
    /* Up to the size it has now, so that a file that is being written does not go on for ever. */
    for (off_t at = 0; at < st.st_size;) {
        off_t left = st.st_size - at;
        ssize_t sent = sendfile(to, from, &at, left < COPY_CHUNK ? (size_t)left : COPY_CHUNK);
        if (sent == 0)
            break;
        if (sent < 0 && errno != EINTR)
            return false;
    }
    return true;
}

bool copy_make(int folder, uint64_t number, int from)
{
    OWNED_FD to = create_private(folder, name_of(number).text, O_EXCL);
    return to >= 0 && (copy_content(from, to) || abandon(folder, number, errno));
}

int copy_open(int folder, uint64_t number)
{
    const int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = openat(folder, name_of(number).text, flags);
    /* A linked copy has the mode that the file had. */
    if (fd < 0 && errno == EACCES && fchmodat(folder, name_of(number).text, 0600, 0) == 0)
        fd = openat(folder, name_of(number).text, flags);
    return fd;
}

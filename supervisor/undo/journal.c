#include "supervisor/undo/journal.h"

#include <fcntl.h>

#include "util/clock.h"
#include "util/fd.h"

#define MAGIC "agentsup-undo "
#define HEADER MAGIC "1\n"
#define JOURNAL_BYTES_MAX ((size_t)4 << 30)
#define UNWRITTEN_MS_MAX 1000 /* from an OP_CREATE entry to the writing of its OP_STATE */
#define CREATION_MS_MAX 5000  /* from an OP_CREATE entry to the birth of its file */

/* The addresses of an entry's numbers, in the order in which the file holds them. */
#define NUMBERS_OF(e)                                                                              \
    &(e)->time_ms, &(e)->ticket, &(e)->flags, &(e)->copy, &(e)->state.id.device,                   \
        &(e)->state.id.inode, &(e)->state.id.born_ns, &(e)->state.mode, &(e)->state.size,          \
        &(e)->state.modified_ns

int journal_folder(const char *state_dir, const char *session, bool create)
{
    const char *const levels[] = {"sessions", session, "undo"};
    int folder = open(state_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (size_t i = 0; i < COUNT(levels) && folder >= 0; i++) {
        OWNED_FD parent = folder;
        /* The chmod overrides the umask, which on the gate's thread is that of the last caller. */
        if (create &&
            (mkdirat(parent, levels[i], 0700) < 0 ? errno != EEXIST
                                                  : fchmodat(parent, levels[i], 0700, 0) < 0))
            return -1;
        folder = openat(parent, levels[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
    }
    return folder;
}

int journal_create(int folder, const char *name)
{
    OWNED_FD fd = openat(folder, name, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    off_t size = fd < 0 || fchmod(fd, 0600) < 0 ? -1 : lseek(fd, 0, SEEK_END);
    /* An earlier attempt may have run out of room after writing part of the header. */
    bool ready = size >= (off_t)strlen(HEADER) ||
                 (size >= 0 && fd_write_all(fd, &HEADER[size], strlen(HEADER) - (size_t)size));
    return ready ? fd_take(&fd) : -1;
}

/* Half an entry would make every later entry unreadable, so a partial write is cut off again. If
 * even that fails, `fd` is pointed at /dev/full, which makes every later write fail. */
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

/* Write a space and the number so that they end at `end`, and return their start. printf would be
 * too slow, since every file that the agent makes costs three entries. */
static char *prepend_hex(char *end, uint64_t number)
{
    do
        *--end = "0123456789abcdef"[number % 16];
    while (number /= 16);
    *--end = ' ';
    return end;
}

void journal_format(struct buf *text, struct journal_entry *entry)
{
    entry->time_ms = (uint64_t)clock_wall_ms();
    const uint64_t *numbers[] = {NUMBERS_OF(entry)};
    char room[COUNT(numbers) * 17 + 2], *head = room + sizeof room;
    *--head = '\0';
    for (size_t i = COUNT(numbers); i-- > 0;)
        head = prepend_hex(head, *numbers[i]);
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

/* Parse an entry's first field: the letter and the numbers. */
static bool parse_head(const char *head, struct journal_entry *entry)
{
    uint64_t *numbers[] = {NUMBERS_OF(entry)};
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
    if (!fd_read_file(folder, name, 0, JOURNAL_BYTES_MAX, &text))
        return errno == ENOENT || err_set(e, errno, "read the undo %s", name);
    entries->length = strlen(HEADER);
    if (text.len <= strlen(HEADER) && starts_with(HEADER, buf_str(&text)))
        return true;
    if (!starts_with(text.data, MAGIC))
        return err_set(e, 0, "the undo %s is damaged", name);
    if (!starts_with(text.data, HEADER))
        return err_set(e, 0, "the undo %s was written by a newer agentsup; upgrade it", name);

    const char *end = buf_str(&text) + text.len;
    for (const char *at = buf_str(&text) + strlen(HEADER); at < end;) {
        const char *fields[3];
        size_t found = 0;
        for (; found < COUNT(fields) && at + strlen(at) < end; at += strlen(at) + 1)
            fields[found++] = at;
        /* A crash leaves the last entry short, and a power cut can leave zeroes in its place. */
        if (found < COUNT(fields) || !*fields[0])
            break;
        if ((entries->count & (entries->count - 1)) == 0) /* full at each power of two */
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

/* With ENTRY_OPEN, the agent had a moment in which to write to it. */
bool journal_could_have_made(const struct journal_entry *last, const struct file_state *file)
{
    uint64_t born_ms = (file->id.born_ns ? file->id.born_ns : file->modified_ns) / 1000000;
    bool written_then = (last->flags & ENTRY_OPEN) && born_ms + CLOCK_TICK_MS >= last->time_ms &&
                        file->modified_ns / 1000000 <= last->time_ms + UNWRITTEN_MS_MAX;
    return born_ms <= last->time_ms + CREATION_MS_MAX &&
           (!S_ISREG(file->mode) || file->size == 0 || written_then);
}

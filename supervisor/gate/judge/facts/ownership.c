#include "supervisor/gate/judge/facts/ownership.h"

#include <pthread.h>

#include "policy/types/request.h"
#include "util/clock.h"
#include "util/path.h"
#include "util/table.h"

/* Past the first two limits the oldest entry is dropped. A forgotten own file counts as the
 * person's. */
#define MADE_MAX 1000000
#define FREED_NAMES_MAX 200000
#define SYMLINKS_MAX 100000 /* later symlinks are not noted */
#define NAMES_MAX 16        /* for one path; the earliest ones and the latest are kept */

#define ASIDE "aside" /* a temporary name for an exchange, which no absolute path can be */

/* A file that this run created or emptied. */
struct made {
    struct file_id id; /* hashed without the birth time, so an inode's next file replaces it */
    uint64_t closed_size, closed_ns; /* its size and mtime as the agent left it; 0 while open */
    int64_t created_ms;              /* 0 if it was only emptied */
    bool replaces; /* it took the place of a file of the person's, or holds their work */
    bool moved;
    bool edited; /* it was changed from outside since the agent wrote all of it */
    UT_hash_handle hh;
};

#define INODE_KEY offsetof(struct file_id, born_ns)

/* What is known about one path, in one of the three tables of struct ownership. */
struct note {
    char *path;
    struct strv names; /* moves: its former names. symlinks: the links to it */
    pid_t by;          /* moves: who moved it. freed_names: whose file will replace it, or 0 */
    UT_hash_handle hh;
};

struct ownership {
    pthread_mutex_t lock;
    int64_t grace_ms;
    struct made *made;
    struct note *freed_names; /* names that a file of the person's had */
    struct note *moves;       /* the person's files, and all folders, by their new name */
    struct note *symlinks;    /* by target */
};

static struct made *find_inode(struct ownership *ownership, const struct file_id *id)
{
    struct made *made = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashed byte by byte */
    HASH_FIND_BYHASHVALUE(hh, ownership->made, id, INODE_KEY, file_id_hash(id), made);
    return made;
}

static struct made *find_file(struct ownership *ownership, const struct file_state *file)
{
    struct made *made = find_inode(ownership, &file->id);
    if (!made || made->id.born_ns != file->id.born_ns)
        return NULL;
    bool differs = made->closed_ns &&
                   (file->modified_ns != made->closed_ns || file->size != made->closed_size);
    /* With no birth time, it may be the person's next file with this inode number. */
    if (differs && !file->id.born_ns)
        return NULL;
    made->edited |= differs;
    /* Somebody outside has edited it. A newer mtime alone proves nothing: installers set times
     * after closing. */
    made->replaces |=
        made->closed_ns && file->modified_ns > made->closed_ns && file->size != made->closed_size;
    return made;
}

static struct made *find_made(struct ownership *ownership, const struct statx *st)
{
    struct file_state file = file_state_of(st);
    return find_file(ownership, &file);
}

static void drop_made(struct ownership *ownership, struct made *made)
{
    if (made)
        HASH_DEL(ownership->made, made); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    free(made);
}

static struct note *find_note(struct note *table, const char *path, size_t length)
{
    struct note *note = NULL;
    HASH_FIND(hh, table, path, length, note);
    return note;
}

static struct note *get_note(struct note **table, const char *path)
{
    struct note *note = find_note(*table, path, strlen(path));
    if (!note) {
        note = xcalloc(1, sizeof *note);
        note->path = xstrdup(path);
        HASH_ADD_KEYPTR(hh, *table, note->path, strlen(note->path), note);
        TABLE_KEEP_SPARSE(hh, *table);
    }
    return note;
}

static void drop_note(struct note **table, struct note *note)
{
    if (!note)
        return;
    HASH_DEL(*table, note);
    strv_free(&note->names);
    free(note->path);
    free(note);
}

static void add_name(struct note *note, const char *name)
{
    if (streq(name, note->path) || starts_with(name, ASIDE) || strv_has(&note->names, name))
        return;
    if (note->names.count == NAMES_MAX)
        free(note->names.items[--note->names.count]);
    strv_add(&note->names, name);
}

/* Adds the names that the table gives to `path`, directly or through a folder above it. */
static void collect_names(struct note *table, const char *path, struct strv *names)
{
    for (size_t length = table ? strlen(path) : 0; length > 0; length--) {
        const struct note *note = strchr("/", path[length]) ? find_note(table, path, length) : NULL;
        for (size_t i = 0; note && i < note->names.count; i++)
            strv_add_owned(names, xasprintf("%s%s", note->names.items[i], path + length));
    }
}

struct ownership *ownership_new(int64_t grace_ms)
{
    struct ownership *ownership = xcalloc(1, sizeof *ownership);
    pthread_mutex_init(&ownership->lock, NULL);
    ownership->grace_ms = grace_ms;
    return ownership;
}

void ownership_free(struct ownership *ownership)
{
    struct note **tables[] = {&ownership->freed_names, &ownership->moves, &ownership->symlinks};
    struct note *note, *next_note;
    for (size_t i = 0; i < COUNT(tables); i++)
        HASH_ITER (hh, *tables[i], note, next_note)
            drop_note(tables[i], note);
    struct made *made, *next_made;
    HASH_ITER (hh, ownership->made, made, next_made)
        drop_made(ownership, made);
    pthread_mutex_destroy(&ownership->lock);
    free(ownership);
}

unsigned ownership_facts(struct ownership *ownership, const struct statx *st)
{
    unsigned facts = 0;
    pthread_mutex_lock(&ownership->lock);
    const struct made *made = find_made(ownership, st);
    if (made && !made->replaces)
        facts = FACT_OWN |
                (clock_steady_ms() - made->created_ms < ownership->grace_ms ? FACT_YOUNG : 0);
    if (made && !made->edited && S_ISREG(st->stx_mode))
        facts |= FACT_REWRITTEN;
    pthread_mutex_unlock(&ownership->lock);
    return facts;
}

bool ownership_is_own(struct ownership *ownership, const struct statx *st)
{
    return ownership_facts(ownership, st) & FACT_OWN;
}

bool ownership_is_made_here(struct ownership *ownership, const struct statx *st)
{
    pthread_mutex_lock(&ownership->lock);
    const struct made *made = find_made(ownership, st);
    bool created = made && made->created_ms;
    pthread_mutex_unlock(&ownership->lock);
    return created;
}

bool ownership_was_moved(struct ownership *ownership, const struct statx *st)
{
    pthread_mutex_lock(&ownership->lock);
    const struct made *made = find_made(ownership, st);
    bool moved = made && made->moved;
    pthread_mutex_unlock(&ownership->lock);
    return moved;
}

/* Whether a file that process `by` puts at `path` replaces one of the person's. */
static bool take_freed_name(struct ownership *ownership, const char *path, pid_t by)
{
    struct note *note = find_note(ownership->freed_names, path, strlen(path));
    bool replaces = note && (note->by == 0 || note->by == by);
    drop_note(&ownership->freed_names, note);
    return replaces;
}

static void note_freed_name(struct ownership *ownership, const char *path, pid_t replacing_pid)
{
    if (HASH_COUNT(ownership->freed_names) >= FREED_NAMES_MAX)
        drop_note(&ownership->freed_names, ownership->freed_names);
    get_note(&ownership->freed_names, path)->by = replacing_pid;
}

static struct made *add_made(struct ownership *ownership, const struct statx *st)
{
    struct made *made = xcalloc(1, sizeof *made);
    made->id = file_state_of(st).id;
    drop_made(ownership, find_inode(ownership, &made->id));
    if (HASH_COUNT(ownership->made) >= MADE_MAX)
        drop_made(ownership, ownership->made);
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
    HASH_ADD_BYHASHVALUE(hh, ownership->made, id, INODE_KEY, file_id_hash(&made->id), made);
    TABLE_KEEP_SPARSE(hh, ownership->made);
    return made;
}

void ownership_created(struct ownership *ownership, const char *path, const struct statx *st,
                       pid_t by)
{
    /* With no birth time, a file is known by the size and mtime with which it is closed. A folder
     * and a file without a name have no such moment. */
    if (!(st->stx_mask & STATX_BTIME) && (S_ISDIR(st->stx_mode) || !*path))
        return;
    pthread_mutex_lock(&ownership->lock);
    struct made *made = add_made(ownership, st);
    made->created_ms = clock_steady_ms();
    made->replaces = take_freed_name(ownership, path, by) && !S_ISDIR(st->stx_mode);
    pthread_mutex_unlock(&ownership->lock);
}

void ownership_restored(struct ownership *ownership, const struct statx *st, bool own,
                        bool rewritten)
{
    pthread_mutex_lock(&ownership->lock);
    struct made *made = add_made(ownership, st);
    made->created_ms = clock_steady_ms();
    made->closed_size = st->stx_size;
    made->closed_ns = file_state_of(st).modified_ns;
    made->replaces = !own;
    made->edited = !rewritten;
    pthread_mutex_unlock(&ownership->lock);
}

void ownership_emptied(struct ownership *ownership, const struct statx *st)
{
    pthread_mutex_lock(&ownership->lock);
    struct made *made = find_made(ownership, st);
    if (made)
        made->edited = false;
    else
        add_made(ownership, st)->replaces = true;
    pthread_mutex_unlock(&ownership->lock);
}

void ownership_closed(struct ownership *ownership, const struct file_state *file)
{
    pthread_mutex_lock(&ownership->lock);
    struct made *made = find_file(ownership, file);
    if (made) {
        made->closed_size = file->size;
        made->closed_ns = file->modified_ns;
    }
    pthread_mutex_unlock(&ownership->lock);
}

void ownership_opened(struct ownership *ownership, const struct statx *st)
{
    pthread_mutex_lock(&ownership->lock);
    struct made *made = find_made(ownership, st);
    if (made)
        made->closed_ns = 0;
    pthread_mutex_unlock(&ownership->lock);
}

/* A socket is bound without the broker, so it is never known to be the agent's. */
static bool holds_data(const struct statx *st)
{
    return S_ISREG(st->stx_mode) || S_ISLNK(st->stx_mode);
}

void ownership_removed(struct ownership *ownership, const char *path, const struct statx *st,
                       pid_t replacing_pid)
{
    pthread_mutex_lock(&ownership->lock);
    struct made *made = find_made(ownership, st);
    if ((!made || made->replaces) && holds_data(st))
        note_freed_name(ownership, path, replacing_pid);
    if (st->stx_nlink <= 1 || S_ISDIR(st->stx_mode))
        drop_made(ownership, made);
    drop_note(&ownership->moves, find_note(ownership->moves, path, strlen(path)));
    pthread_mutex_unlock(&ownership->lock);
}

/* When a folder moves, the files that were moved into it earlier keep their former names. */
static void carry_moves_below(struct ownership *ownership, const char *from, const char *to)
{
    struct note *note, *next;
    HASH_ITER (hh, ownership->moves, note, next) {
        const char *below = path_below(note->path, from);
        if (!below || !*below)
            continue;
        OWNED char *path = path_join(to, below);
        struct note *carried = get_note(&ownership->moves, path);
        for (size_t i = 0; i < note->names.count; i++)
            add_name(carried, note->names.items[i]);
        drop_note(&ownership->moves, note);
    }
}

void ownership_moved(struct ownership *ownership, const char *from, const char *to,
                     const struct statx *st, pid_t by, bool from_stays)
{
    OWNED_STRV names = {0};
    bool folder = S_ISDIR(st->stx_mode);
    pthread_mutex_lock(&ownership->lock);
    struct made *made = find_made(ownership, st);
    bool theirs = !made || made->replaces;
    if (made)
        made->moved = true;
    if (take_freed_name(ownership, to, by) && made && !folder)
        made->replaces = true;

    collect_names(ownership->moves, from, &names);
    if (!from_stays)
        drop_note(&ownership->moves, find_note(ownership->moves, from, strlen(from)));
    if (theirs || folder) { /* a folder of the agent's may hold files that the person saved */
        struct note *note = get_note(&ownership->moves, to);
        strv_add(&names, from);
        for (size_t i = 0; i < names.count; i++)
            add_name(note, names.items[i]);
        note->by = by;
        if (!from_stays && holds_data(st) && !streq(from, ASIDE))
            note_freed_name(ownership, from, 0);
    }
    if (folder)
        carry_moves_below(ownership, from, to);
    pthread_mutex_unlock(&ownership->lock);
}

void ownership_exchanged(struct ownership *ownership, const char *a, const struct statx *a_st,
                         const char *b, const struct statx *b_st, pid_t by)
{
    ownership_moved(ownership, a, ASIDE, a_st, by, false);
    ownership_moved(ownership, b, a, b_st, by, false);
    ownership_moved(ownership, ASIDE, b, a_st, by, false);
}

void ownership_symlinked(struct ownership *ownership, const char *link, const char *target)
{
    pthread_mutex_lock(&ownership->lock);
    if (HASH_COUNT(ownership->symlinks) < SYMLINKS_MAX)
        add_name(get_note(&ownership->symlinks, target), link);
    pthread_mutex_unlock(&ownership->lock);
}

void ownership_former_names(struct ownership *ownership, const char *path, struct strv *names)
{
    pthread_mutex_lock(&ownership->lock);
    collect_names(ownership->moves, path, names);
    pthread_mutex_unlock(&ownership->lock);
}

void ownership_link_names(struct ownership *ownership, const char *path, struct strv *names)
{
    pthread_mutex_lock(&ownership->lock);
    collect_names(ownership->symlinks, path, names);
    pthread_mutex_unlock(&ownership->lock);
}

char *ownership_moved_from(struct ownership *ownership, const char *path, pid_t *by)
{
    char *name = NULL;
    pthread_mutex_lock(&ownership->lock);
    const struct note *note = find_note(ownership->moves, path, strlen(path));
    if (note && note->names.count) {
        name = xstrdup(note->names.items[note->names.count - 1]);
        *by = note->by;
    }
    pthread_mutex_unlock(&ownership->lock);
    return name;
}

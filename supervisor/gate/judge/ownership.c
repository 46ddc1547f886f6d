#include "supervisor/gate/judge/ownership.h"

#include <pthread.h>

#include "policy/types/request.h"
#include "util/clock.h"
#include "util/path.h"
#include "util/table.h"

/* Past these the oldest entry goes. A forgotten own file counts as the person's. */
#define MADE_MOST 1000000
#define VACANCIES_MOST 200000
#define SYMLINKS_MOST 100000 /* later ones are not noted */
#define NAMES_MOST 16        /* for one path; the first and the latest are kept */

#define ASIDE "aside"

struct made {
    struct identity id; /* filed without the birth time, so that an inode's next file replaces it */
    uint64_t closed_size, closed_ns; /* as the agent left it; 0 while it may be writing */
    int64_t created_ms;
    bool heir; /* it took the place of a file of the person's, or holds their work */
    UT_hash_handle hh;
};

#define INODE_KEY offsetof(struct identity, born_ns)

/* What is known about one path, in one of the three tables below. */
struct note {
    char *path;
    struct strv names;
    pid_t by;
    UT_hash_handle hh;
};

struct ledger {
    pthread_mutex_t lock;
    int64_t grace_ms;
    struct made *made;
    struct note *vacancies; /* names that a file of the person's has left */
    struct note *moves;     /* the person's files and folders, by new name */
    struct note *symlinks;  /* by target */
};

static struct made *find_inode(struct ledger *ledger, const struct identity *id)
{
    struct made *made = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): hashed byte by byte */
    HASH_FIND_BYHASHVALUE(hh, ledger->made, id, INODE_KEY, identity_hash(id), made);
    return made;
}

static struct made *find_file(struct ledger *ledger, const struct imprint *file)
{
    struct made *made = find_inode(ledger, &file->id);
    if (!made || made->id.born_ns != file->id.born_ns)
        return NULL;
    /* Times alone prove nothing: installers set them after closing. */
    made->heir |=
        made->closed_ns && file->modified_ns > made->closed_ns && file->size != made->closed_size;
    return made;
}

static struct made *find_made(struct ledger *ledger, const struct statx *st)
{
    struct imprint file = imprint_of(st);
    return find_file(ledger, &file);
}

static void drop_made(struct ledger *ledger, struct made *made)
{
    if (made)
        HASH_DEL(ledger->made, made); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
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
    if (note->names.count == NAMES_MOST)
        free(note->names.items[--note->names.count]);
    strv_add(&note->names, name);
}

/* The names that the table gives to `path` through itself or a folder above it. */
static void collect_names(struct note *table, const char *path, struct strv *names)
{
    for (size_t length = table ? strlen(path) : 0; length > 0; length--) {
        const struct note *note = strchr("/", path[length]) ? find_note(table, path, length) : NULL;
        for (size_t i = 0; note && i < note->names.count; i++)
            strv_add_owned(names, xasprintf("%s%s", note->names.items[i], path + length));
    }
}

struct ledger *ledger_new(int64_t grace_ms)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);
    pthread_mutex_init(&ledger->lock, NULL);
    ledger->grace_ms = grace_ms;
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    struct note **tables[] = {&ledger->vacancies, &ledger->moves, &ledger->symlinks};
    struct note *note, *next_note;
    for (size_t i = 0; i < COUNT(tables); i++)
        HASH_ITER (hh, *tables[i], note, next_note)
            drop_note(tables[i], note);
    struct made *made, *next_made;
    HASH_ITER (hh, ledger->made, made, next_made)
        drop_made(ledger, made);
    pthread_mutex_destroy(&ledger->lock);
    free(ledger);
}

unsigned ledger_facts(struct ledger *ledger, const struct statx *st)
{
    unsigned facts = 0;
    pthread_mutex_lock(&ledger->lock);
    const struct made *made = find_made(ledger, st);
    if (made && !made->heir)
        facts =
            FACT_OWN | (clock_steady_ms() - made->created_ms < ledger->grace_ms ? FACT_YOUNG : 0);
    pthread_mutex_unlock(&ledger->lock);
    return facts;
}

bool ledger_is_made_here(struct ledger *ledger, const struct statx *st)
{
    pthread_mutex_lock(&ledger->lock);
    bool made = find_made(ledger, st) != NULL;
    pthread_mutex_unlock(&ledger->lock);
    return made;
}

static bool fill_vacancy(struct ledger *ledger, const char *path, pid_t by)
{
    struct note *note = find_note(ledger->vacancies, path, strlen(path));
    bool heir = note && (note->by == 0 || note->by == by);
    drop_note(&ledger->vacancies, note);
    return heir;
}

static void leave_vacancy(struct ledger *ledger, const char *path, pid_t heir_of)
{
    if (HASH_COUNT(ledger->vacancies) >= VACANCIES_MOST)
        drop_note(&ledger->vacancies, ledger->vacancies);
    get_note(&ledger->vacancies, path)->by = heir_of;
}

void ledger_created(struct ledger *ledger, const char *path, const struct statx *st, pid_t by)
{
    /* Without a birth time, the person's next file with this inode number would pass for it. */
    if (!(st->stx_mask & STATX_BTIME))
        return;
    struct made *made = xcalloc(1, sizeof *made);
    made->id = imprint_of(st).id;
    made->created_ms = clock_steady_ms();

    pthread_mutex_lock(&ledger->lock);
    made->heir = fill_vacancy(ledger, path, by) && !S_ISDIR(st->stx_mode);
    drop_made(ledger, find_inode(ledger, &made->id));
    if (HASH_COUNT(ledger->made) >= MADE_MOST)
        drop_made(ledger, ledger->made);
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
    HASH_ADD_BYHASHVALUE(hh, ledger->made, id, INODE_KEY, identity_hash(&made->id), made);
    TABLE_KEEP_SPARSE(hh, ledger->made);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_closed(struct ledger *ledger, const struct imprint *file)
{
    pthread_mutex_lock(&ledger->lock);
    struct made *made = find_file(ledger, file);
    if (made) {
        made->closed_size = file->size;
        made->closed_ns = file->modified_ns;
    }
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_opened(struct ledger *ledger, const struct statx *st)
{
    pthread_mutex_lock(&ledger->lock);
    struct made *made = find_made(ledger, st);
    if (made)
        made->closed_ns = 0;
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_removed(struct ledger *ledger, const char *path, const struct statx *st, pid_t heir_of)
{
    pthread_mutex_lock(&ledger->lock);
    struct made *made = find_made(ledger, st);
    if ((!made || made->heir) && !S_ISDIR(st->stx_mode))
        leave_vacancy(ledger, path, heir_of);
    if (st->stx_nlink <= 1 || S_ISDIR(st->stx_mode))
        drop_made(ledger, made);
    drop_note(&ledger->moves, find_note(ledger->moves, path, strlen(path)));
    pthread_mutex_unlock(&ledger->lock);
}

/* What had been moved into a folder goes where the folder goes. */
static void carry_moves_below(struct ledger *ledger, const char *from, const char *to)
{
    struct note *note, *next;
    HASH_ITER (hh, ledger->moves, note, next) {
        const char *below = path_below(note->path, from);
        if (!below || !*below)
            continue;
        OWNED char *path = path_join(to, below);
        struct note *carried = get_note(&ledger->moves, path);
        for (size_t i = 0; i < note->names.count; i++)
            add_name(carried, note->names.items[i]);
        drop_note(&ledger->moves, note);
    }
}

void ledger_moved(struct ledger *ledger, const char *from, const char *to, const struct statx *st,
                  pid_t by, bool from_stays)
{
    OWNED_STRV names = {0};
    bool folder = S_ISDIR(st->stx_mode);
    pthread_mutex_lock(&ledger->lock);
    struct made *made = find_made(ledger, st);
    bool theirs = !made || made->heir;
    if (fill_vacancy(ledger, to, by) && made && !folder)
        made->heir = true;

    collect_names(ledger->moves, from, &names);
    if (!from_stays)
        drop_note(&ledger->moves, find_note(ledger->moves, from, strlen(from)));
    if (theirs || folder) { /* the person can save into a folder of the agent's */
        struct note *note = get_note(&ledger->moves, to);
        strv_add(&names, from);
        for (size_t i = 0; i < names.count; i++)
            add_name(note, names.items[i]);
        note->by = by;
        if (!from_stays && !folder && !streq(from, ASIDE))
            leave_vacancy(ledger, from, 0);
    }
    if (folder)
        carry_moves_below(ledger, from, to);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_exchanged(struct ledger *ledger, const char *a, const struct statx *a_st, const char *b,
                      const struct statx *b_st, pid_t by)
{
    /* Three moves, by way of a name that no absolute path has. */
    ledger_moved(ledger, a, ASIDE, a_st, by, false);
    ledger_moved(ledger, b, a, b_st, by, false);
    ledger_moved(ledger, ASIDE, b, a_st, by, false);
}

void ledger_symlinked(struct ledger *ledger, const char *link, const char *target)
{
    pthread_mutex_lock(&ledger->lock);
    if (HASH_COUNT(ledger->symlinks) < SYMLINKS_MOST)
        add_name(get_note(&ledger->symlinks, target), link);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_former_names(struct ledger *ledger, const char *path, struct strv *names)
{
    pthread_mutex_lock(&ledger->lock);
    collect_names(ledger->moves, path, names);
    pthread_mutex_unlock(&ledger->lock);
}

void ledger_link_names(struct ledger *ledger, const char *path, struct strv *names)
{
    pthread_mutex_lock(&ledger->lock);
    collect_names(ledger->symlinks, path, names);
    pthread_mutex_unlock(&ledger->lock);
}

char *ledger_moved_from(struct ledger *ledger, const char *path, pid_t *by)
{
    char *name = NULL;
    pthread_mutex_lock(&ledger->lock);
    const struct note *note = find_note(ledger->moves, path, strlen(path));
    if (note && note->names.count) {
        name = xstrdup(note->names.items[note->names.count - 1]);
        *by = note->by;
    }
    pthread_mutex_unlock(&ledger->lock);
    return name;
}

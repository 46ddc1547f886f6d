#include "supervisor/undo/changes/undo_plan.h"

#include <fcntl.h>

#include "supervisor/undo/changes/past_tree.h"
#include "util/fd.h"
#include "util/path.h"

#define OUTSIDE "it was changed from outside afterwards"
#define NOT_KEPT "no copy was kept"

/* Marks an entry whose file had been changed from outside since the agent last closed it. */
#define AFTER_OUTSIDE (1ULL << 32)

/* Give each creation the identity of what it made, and note how the agent left each file. */
static void read_forwards(struct past_tree *picture, struct journal_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++) {
        struct journal_entry *entry = &entries->items[i];
        if (entry->op == OP_CREATE && i + 1 < entries->count && entry[1].op == OP_STAMP)
            entry->state = entry[1].state;
        if (entry->op == OP_CREATE)
            continue;
        struct body *body = past_tree_body(picture, &entry->state.id);
        if (entry->op == OP_STAMP) {
            body->left = entry->state;
            body->left_ms = entry->flags & ENTRY_OPEN ? 0 : entry->time_ms;
        } else if ((entry->op == OP_WRITE || entry->op == OP_REMOVE) &&
                   body_changed_outside(body, &entry->state)) {
            entry->flags |= AFTER_OUTSIDE;
        }
    }
}

static bool holds(const struct name *name, const struct journal_entry *entry)
{
    return name->body && file_id_same(&name->body->state.id, &entry->state.id);
}

/* Whether the name still holds the entry's file, as the agent left it. If not, it is left alone. */
static bool is_intact(struct name *name, const struct journal_entry *entry)
{
    if (!holds(name, entry) || name->body->foreign)
        name->skip = OUTSIDE;
    return !name->skip;
}

static void take_content(struct body *body, const struct journal_entry *entry)
{
    body->state = entry->state;
    body->copy = entry->copy;
    free(TAKE(body->source));
    if (S_ISLNK(entry->state.mode))
        body->source = xstrdup(entry->other);
}

static void undo_creation(struct name *name, const struct journal_entry *entry, bool last)
{
    bool failed = !entry->state.mode && !last;
    /* The run was killed between making a name and stamping it. */
    bool unstamped =
        !entry->state.mode && last && (name->now.size == 0 || !S_ISREG(name->now.mode));
    bool is_link = entry->op == OP_LINK;
    if (failed || (!name->body && (is_link || !entry->state.mode)))
        return;
    if (unstamped || (is_link && holds(name, entry) && *entry->other) || is_intact(name, entry))
        name->body = NULL;
}

static void undo_removal(struct past_tree *picture, struct name *name,
                         const struct journal_entry *entry)
{
    bool folder_again = name->body && S_ISDIR(name->body->state.mode) && S_ISDIR(entry->state.mode);
    if (holds(name, entry) || folder_again) /* it failed, or the person made the folder anew */
        return;
    if (name->body) {
        name->skip = OUTSIDE;
        return;
    }
    name->body = past_tree_body(picture, &entry->state.id);
    if (entry->copy || !S_ISREG(entry->state.mode) || !name->body->state.mode)
        take_content(name->body, entry);
}

static void note_author(struct name *name, const struct journal_entry *entry)
{
    name->by_git |= (entry->flags & ENTRY_BY_GIT) != 0;
    name->by_others |= !(entry->flags & ENTRY_BY_GIT);
}

static void undo_move(struct past_tree *picture, struct name *from,
                      const struct journal_entry *entry)
{
    struct name *to = past_tree_name(picture, entry->other);
    note_author(to, entry);
    if (holds(from, entry)) /* it failed */
        return;
    if (from->body && entry->op == OP_MOVE)
        from->skip = OUTSIDE;
    if (!from->skip && !to->skip && is_intact(to, entry))
        past_tree_swap(picture, from, to, entry->time_ms);
    else
        to->skip = to->skip ? to->skip : OUTSIDE;
}

static void undo_entry(struct past_tree *picture, const struct journal_entry *entry, bool last)
{
    struct name *name = past_tree_name(picture, entry->path);
    note_author(name, entry);
    if (entry->op == OP_MOVE || entry->op == OP_EXCHANGE) {
        undo_move(picture, name, entry);
        return;
    }
    if (name->skip)
        return;

    if (entry->op == OP_CREATE || entry->op == OP_LINK)
        undo_creation(name, entry, last);
    else if (entry->op == OP_REMOVE)
        undo_removal(picture, name, entry);
    else if (is_intact(name, entry) && entry->op == OP_CHMOD)
        name->body->state.mode = entry->state.mode;
    else if (!name->skip && !(entry->flags & ENTRY_THINNED))
        take_content(name->body, entry);
    if ((entry->flags & AFTER_OUTSIDE) && holds(name, entry))
        name->body->foreign = true;
}

/* Returns the first entry to undo, and adds the decision's paths to the choice. */
static size_t find_start(const struct journal_entries *entries, const struct rewind_choice *choice,
                         struct past_tree *picture)
{
    size_t start = entries->count;
    for (size_t i = entries->count; i-- > 0;) {
        const struct journal_entry *entry = &entries->items[i];
        if (entry->time_ms < choice->since_ms ||
            (choice->ticket && entry->ticket != choice->ticket))
            continue;
        start = i;
        if (choice->ticket)
            past_tree_name(picture, entry->path)->chosen = true;
        if (choice->ticket && (entry->op == OP_MOVE || entry->op == OP_EXCHANGE))
            past_tree_name(picture, entry->other)->chosen = true;
    }
    return start;
}

static bool is_chosen(struct past_tree *picture, const char *path,
                      const struct rewind_choice *choice)
{
    bool named = choice->paths.count == 0, decided = !choice->ticket;
    for (size_t i = 0; i < choice->paths.count; i++)
        named |= path_below(path, choice->paths.items[i]) != NULL;
    for (size_t length = strlen(path); length > 0 && !decided; length--) {
        const struct name *above = NULL;
        if (strchr("/", path[length]))
            HASH_FIND(hh, picture->names, path, length, above);
        decided = above && above->chosen;
    }
    return named && decided;
}

int step_open_then(const struct steps *steps, const struct step *step)
{
    if (step->copy)
        return copy_open(steps->folder, step->copy);
    errno = ENOENT;
    return step->source ? undo_open(step->source, O_RDONLY | O_NONBLOCK) : -1;
}

static bool same_content(const struct steps *steps, const struct step *step)
{
    if (S_ISLNK(step->now.mode)) {
        OWNED char *target = undo_read_link(step->path);
        return target && step->source && streq(target, step->source);
    }
    if (!S_ISREG(step->now.mode) ||
        (!step->copy && step->source && streq(step->source, step->path)))
        return true;
    OWNED_FD then = step->now.size == step->then.size ? step_open_then(steps, step) : -1;
    OWNED_FD now = then < 0 ? -1 : undo_open(step->path, O_RDONLY | O_NONBLOCK);
    char a[16384], b[sizeof a];
    for (ssize_t length; now >= 0 && (length = read(now, a, sizeof a)) >= 0;) {
        if (read(then, b, sizeof b) != length || memcmp(a, b, (size_t)length) != 0)
            break;
        if (length == 0)
            return true;
    }
    return false;
}

/* The .git folder that holds a name, if it is in the picture. */
static struct name *repository_of(struct past_tree *picture, const struct name *name)
{
    const char *inside = strstr(name->path, "/.git/");
    struct name *repository = NULL;
    if (inside)
        HASH_FIND(hh, picture->names, name->path, (size_t)(inside - name->path) + strlen("/.git"),
                  repository);
    return repository;
}

/* git's own work is left alone, unless the whole repository is to go or to come back. */
static bool is_gits(struct past_tree *picture, const struct name *name)
{
    const struct name *repository = repository_of(picture, name);
    if (repository && repository->skip)
        return true;
    return name->by_git && !name->by_others &&
           (!repository || repository->body == repository->now_body);
}

/* Copies are not synced, so a power cut can leave one short, or not at all. */
static bool has_content(int folder, const struct body *body)
{
    struct stat st;
    if (!body->copy)
        return body->source;
    OWNED_FD copy = copy_open(folder, body->copy);
    if (copy < 0)
        return errno != ENOENT;
    return fstat(copy, &st) < 0 || (uint64_t)st.st_size >= body->state.size;
}

/* Nothing goes that could not be had again: a new repository that the person has since used, or a
 * renamed file whose earlier content is lost. */
static void spare(struct past_tree *picture, int folder)
{
    for (struct name *name = picture->names; name; name = name->hh.next) {
        struct name *repository = name->skip ? repository_of(picture, name) : NULL;
        if (repository && !repository->body) {
            repository->body = repository->now_body;
            repository->skip = OUTSIDE;
        }
        struct body *body = name->body;
        if (body && S_ISREG(body->state.mode) && !has_content(folder, body))
            body->lost = true;
    }
}

static void add_step(struct past_tree *picture, const struct name *name, struct steps *steps)
{
    const struct body *body = name->body;
    struct step step = {name->path, name->now, .skip = name->skip,
                        .by_git = is_gits(picture, name)};
    if (body) {
        step.then = body->state;
        step.copy = body->copy;
        step.source = body->source;
    }
    bool same = step.now.mode == step.then.mode && same_content(steps, &step);
    if ((same && (!step.skip || !step.now.mode)) || S_ISSOCK(step.then.mode))
        return;
    if (!same && ((body && body->lost) || (name->now_body && name->now_body->lost)))
        step.skip = NOT_KEPT;
    else if (!same) /* it goes back as far as the outside change */
        step.skip = NULL;
    step.path = xstrdup(step.path);
    step.source = xstrdup(step.source);
    if ((steps->count & (steps->count - 1)) == 0)
        steps->items = xreallocarray(steps->items, steps->count * 2, sizeof step);
    steps->items[steps->count++] = step;
}

static int compare_steps(const void *a, const void *b)
{
    return strcmp(((const struct step *)a)->path, ((const struct step *)b)->path);
}

static void list_steps(struct past_tree *picture, const struct rewind_choice *choice,
                       struct steps *steps)
{
    /* A file that leaves a chosen name must reach its old one, or it would be gone. */
    for (struct name *name = picture->names; name; name = name->hh.next)
        if (name->now_body && name->now_body != name->body &&
            is_chosen(picture, name->path, choice))
            name->now_body->chosen = true;
    for (const struct name *name = picture->names; name; name = name->hh.next)
        if (is_chosen(picture, name->path, choice) || (name->body && name->body->chosen))
            add_step(picture, name, steps);
    if (steps->count)
        qsort(steps->items, steps->count, sizeof steps->items[0], compare_steps);
}

bool rewind_plan(int folder, const struct rewind_choice *choice, struct steps *steps, struct err *e)
{
    __attribute__((cleanup(journal_entries_free))) struct journal_entries entries = {0};
    __attribute__((cleanup(past_tree_free))) struct past_tree picture = {0};
    *steps = (struct steps){.folder = folder};
    if (folder >= 0 && !journal_read(folder, "journal", &entries, e))
        return false;
    read_forwards(&picture, &entries);
    size_t start = find_start(&entries, choice, &picture);
    /* Only a search finds the other names of a file that was changed through one. */
    for (size_t i = start; i < entries.count; i++) {
        const struct journal_entry *entry = &entries.items[i];
        if ((entry->op == OP_WRITE || entry->op == OP_CHMOD) && entry->flags & ENTRY_LINKED) {
            past_tree_load_below(&picture, past_tree_name(&picture, choice->workspace));
            break;
        }
    }
    for (size_t i = entries.count; i-- > start;)
        if (entries.items[i].op != OP_STAMP)
            undo_entry(&picture, &entries.items[i], i + 1 == entries.count);
    spare(&picture, folder);
    list_steps(&picture, choice, steps);
    return true;
}

void steps_free(struct steps *steps)
{
    for (size_t i = 0; i < steps->count; i++) {
        free(steps->items[i].path);
        free(steps->items[i].source);
    }
    free(steps->items);
    fd_drop(&steps->folder);
    *steps = (struct steps){.folder = -1};
}

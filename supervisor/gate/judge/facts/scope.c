#include "supervisor/gate/judge/facts/scope.h"

#include <fcntl.h>

#include "supervisor/gate/call/caller.h"
#include "supervisor/gate/call/resolve.h"
#include "util/fd.h"
#include "util/path.h"

#define HELD_FDS_MAX 256

enum operands {
    ALL_OPERANDS,
    ALL_BUT_LAST,
    UNTIL_EXPRESSION, /* with none, the current folder */
};

static const struct tool {
    const char *name;
    enum kind kind;
    enum operands operands;
    bool needs_recursive; /* folders count only with -r */
    bool sweeps;
} tools[] = {
    {"rm", KIND_DELETE, ALL_OPERANDS, .needs_recursive = true, .sweeps = true},
    {"mv", KIND_DELETE, ALL_BUT_LAST, .sweeps = true},
    {"find", KIND_DELETE, UNTIL_EXPRESSION, .sweeps = false},
    {"truncate", KIND_OVERWRITE, ALL_OPERANDS, .needs_recursive = true},
};

static const struct tool *find_tool(struct caller *caller)
{
    for (size_t i = 0; i < COUNT(tools); i++)
        if (caller_runs(caller, tools[i].name))
            return &tools[i];
    return NULL;
}

static char *entry_for(const char *path, bool folder)
{
    return folder ? path_join(path, "") : xstrdup(path);
}

void scope_add(struct strv *scope, const char *path, bool folder)
{
    strv_add_owned(scope, entry_for(path, folder));
    strv_sort(scope);
}

char *scope_path(const char *entry)
{
    return path_clean("/", entry);
}

bool scope_covers(const struct strv *scope, const char *path)
{
    if (strv_sorted_has(scope, path))
        return true;
    OWNED char *folder = entry_for(path, true);
    for (size_t length = strlen(folder); length > 0; folder[--length] = '\0')
        if (folder[length - 1] == '/' && strv_sorted_has(scope, folder))
            return true;
    return false;
}

bool scope_overlaps(const struct strv *scope, const char *path)
{
    for (size_t i = 0; i < scope->count; i++)
        if (path_below(scope->items[i], path))
            return true;
    return scope_covers(scope, path);
}

char *scope_common_folder(const struct strv *scope, const char *path)
{
    char *folder = path_parent(path);
    for (size_t i = 0; i < scope->count; i++) {
        while (!path_below(scope->items[i], folder)) {
            OWNED char *deeper = folder;
            folder = path_parent(deeper);
        }
    }
    return folder;
}

static bool is_recursive_flag(const char *word)
{
    return word[1] == '-' ? strlen(word) > 2 && starts_with("--recursive", word)
                          : strpbrk(word, "rR") != NULL;
}

/* Returns whether the tool will descend into folders. */
static bool list_operands(const struct tool *tool, const struct strv *argv, struct strv *operands)
{
    bool options = true, recursive = !tool->needs_recursive, last_is_target = true;
    for (size_t i = 1; i < argv->count; i++) {
        const char *word = argv->items[i];
        bool option = options && word[0] == '-' && word[1];
        if (tool->operands == UNTIL_EXPRESSION && (option || strchr("(!", word[0]))) {
            if (operands->count || !option || word[2] || !strchr("HLP", word[1]))
                break;
        } else if (!option) {
            strv_add(operands, word);
        } else {
            options = !streq(word, "--");
            recursive |= tool->kind == KIND_DELETE && is_recursive_flag(word);
            last_is_target &= !starts_with(word, "-t") && !starts_with(word, "--t");
        }
    }
    if (tool->operands == UNTIL_EXPRESSION && !operands->count)
        strv_add(operands, ".");
    if (tool->operands == ALL_BUT_LAST && last_is_target && operands->count)
        free(operands->items[--operands->count]);
    return recursive;
}

static void add_operands(struct call *call, const struct tool *tool, struct strv *scope)
{
    OWNED_STRV operands = {0};
    bool recursive = list_operands(tool, &call->caller->argv, &operands);
    unsigned how = tool->kind == KIND_OVERWRITE ? WALK_FOLLOW : 0;
    for (size_t i = 0; i < operands.count; i++) {
        OWNED_RESOLVED file = RESOLVED_INIT;
        struct call_name name = {AT_FDCWD, operands.items[i]};
        if (resolve_path(call, &name, how, 0, &file) == 0 && file.exists &&
            file.keeper == KEEPER_GATE && (recursive || !resolved_is(&file, S_IFDIR)))
            strv_add_owned(scope, entry_for(file.path, resolved_is(&file, S_IFDIR)));
    }
    strv_sort(scope);
}

/* A long-lived agent may well hold the top of a tree open, which says nothing about this delete. */
static void add_held_folder(struct call *call, const char *path, struct strv *scope)
{
    OWNED char *topmost = NULL;
    for (int number = 0; number < HELD_FDS_MAX; number++) {
        OWNED_FD fd = caller_fd(call->caller, number);
        OWNED char *folder = fd < 0 ? NULL : resolve_fd(call->gate, fd);
        const char *below = folder ? path_below(path, folder) : NULL;
        if (!below || !*below || (topmost && strlen(folder) >= strlen(topmost)))
            continue;
        OWNED char *parent = path_parent(folder);
        if (zones_is_gated(call->gate->zones, parent)) {
            free(topmost);
            topmost = TAKE(folder);
        }
    }
    if (topmost)
        scope_add(scope, topmost, true);
}

static bool is_unlink_in_folder(const struct call *call)
{
    return call->row->handle == handle_unlink && call->names[0].dir != AT_FDCWD;
}

static enum scope_source guess_scope(struct call *call, const struct change *change,
                                     struct strv *scope)
{
    const struct tool *tool = find_tool(call->caller);
    if (tool && tool->kind == change->kind) {
        add_operands(call, tool, scope);
        return SCOPE_OPERANDS;
    }
    if (change->kind == KIND_DELETE && caller_runs(call->caller, "git")) {
        /* git works from the top of the work tree. */
        OWNED char *top = caller_cwd(call->caller);
        if (zones_is_gated(call->gate->zones, top))
            scope_add(scope, top, true);
        return SCOPE_GIT;
    }
    if (is_unlink_in_folder(call))
        add_held_folder(call, change->path, scope);
    return SCOPE_HELD;
}

enum scope_source scope_find(struct call *call, const struct change *change, struct strv *scope)
{
    if (change->kind == KIND_WRITE && change->from) {
        scope_add(scope, change->from, change->folder);
        scope_add(scope, change->to, change->folder);
        return SCOPE_FILE;
    }
    enum scope_source source = guess_scope(call, change, scope);
    if (scope_covers(scope, change->path))
        return source;
    strv_free(scope);
    scope_add(scope, change->path, false);
    return SCOPE_FILE;
}

bool scope_is_swept(struct call *call)
{
    if (call->row->handle != handle_unlink)
        return false;
    const struct tool *tool = find_tool(call->caller);
    /* Python deletes through a folder's descriptor in shutil.rmtree, and hardly elsewhere. */
    return tool ? tool->sweeps
                : is_unlink_in_folder(call) && starts_with(call->caller->chain.items[0], "python");
}

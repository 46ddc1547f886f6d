#include "supervisor/gate/judge/facts/scope.h"

#include <fcntl.h>

#include "policy/tables/table.h"
#include "supervisor/gate/call/resolve.h"
#include "supervisor/gate/judge/facts/git_program.h"
#include "util/fd.h"
#include "util/path.h"

#define HELD_FDS_MAX 256

USE_TABLE(file_tools);
USE_TABLE(tree_removers);

/* The cells of a row in file_tools. */
enum {
    TOOL_KIND = 1,
    TOOL_OPERANDS,
    TOOL_TRAITS
};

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

bool scope_is_one_file(const struct strv *scope)
{
    return scope->count == 1 && !ends_with(scope->items[0], "/");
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

bool scope_gains(const struct strv *scope, const char *from, const char *to)
{
    return scope_overlaps(scope, to) && !scope_covers(scope, from);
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

/* Lists the words that name files. Returns whether the tool will descend into folders. */
static bool list_operands(const struct table_row *tool, const struct strv *argv,
                          struct strv *operands)
{
    bool until_expression = streq(tool->cells[TOOL_OPERANDS], "until-expression");
    bool recursive = !cell_has(tool->cells[TOOL_TRAITS], "needs-r");
    bool options = true, last_is_target = streq(tool->cells[TOOL_OPERANDS], "all-but-last");
    for (size_t i = 1; i < argv->count; i++) {
        const char *word = argv->items[i];
        bool option = options && word[0] == '-' && word[1];
        if (until_expression && (option || strchr("(!", word[0]))) {
            if (operands->count || !option || word[2] || !strchr("HLP", word[1]))
                break;
        } else if (!option) {
            strv_add(operands, word);
        } else {
            options = !streq(word, "--");
            recursive |= streq(tool->cells[TOOL_KIND], "delete") && is_recursive_flag(word);
            last_is_target &= !starts_with(word, "-t") && !starts_with(word, "--t");
        }
    }
    if (until_expression && !operands->count)
        strv_add(operands, ".");
    if (last_is_target && operands->count)
        free(operands->items[--operands->count]);
    return recursive;
}

static void add_operands(const struct call *call, const struct table_row *tool, struct strv *scope)
{
    OWNED_STRV operands = {0};
    bool recursive = list_operands(tool, &call->caller->argv, &operands);
    unsigned how = streq(tool->cells[TOOL_KIND], "overwrite") ? WALK_FOLLOW : 0;
    for (size_t i = 0; i < operands.count; i++) {
        OWNED_RESOLVED file = RESOLVED_INIT;
        struct call_name name = {AT_FDCWD, operands.items[i]};
        OWNED_STRV tops = {0};
        if (resolve_path(call, &name, how, 0, &file) || !file.exists ||
            (!recursive && resolved_is(&file, S_IFDIR)))
            continue;
        if (file.zone == ZONE_GATED || file.zone == ZONE_STATE)
            strv_add_owned(scope, entry_for(file.path, resolved_is(&file, S_IFDIR)));
        else
            zones_judged_below(call->context->zones, file.path, &tops);
        for (size_t top = 0; top < tops.count; top++)
            strv_add_owned(scope, entry_for(tops.items[top], true));
    }
    strv_sort(scope);
}

/* Adds the topmost folder above `path` that the caller holds open. The top of a gated tree does not
 * count: a long-lived agent may well hold that, and it says nothing about this delete. */
static void add_held_folder(const struct call *call, const char *path, struct strv *scope)
{
    OWNED char *topmost = NULL;
    for (int number = 0; number < HELD_FDS_MAX; number++) {
        OWNED_FD fd = caller_fd(call->caller, number);
        OWNED char *folder = fd < 0 ? NULL : resolve_fd(call->context, fd);
        const char *below = folder ? path_below(path, folder) : NULL;
        if (!below || !*below || (topmost && strlen(folder) >= strlen(topmost)))
            continue;
        OWNED char *parent = path_parent(folder);
        struct statx st;
        if (zones_is_gated(call->context->zones, parent) ||
            (stat_at(fd, "", &st) &&
             zones_kind_at(call->context->zones, folder, st.stx_mnt_id) == ZONE_STATE)) {
            free(topmost);
            topmost = TAKE(folder);
        }
    }
    if (topmost)
        scope_add(scope, topmost, true);
}

static bool is_unlink_in_folder(const struct call *call)
{
    return call->type == CALL_UNLINK && call->names[0].dir != AT_FDCWD;
}

static enum scope_source guess_scope(const struct call *call, const struct change *change,
                                     struct strv *scope)
{
    const struct table_row *tool = table_find(table_file_tools, call->caller->chain.items[0]);
    if (tool && streq(tool->cells[TOOL_KIND], kind_name(change->kind))) {
        add_operands(call, tool, scope);
        return SCOPE_OPERANDS;
    }
    if (change->kind == KIND_DELETE && git_is_caller(call)) {
        /* git changes to the top of the work tree before it does anything. */
        OWNED char *top = caller_cwd(call->caller);
        if (zones_is_gated(call->context->zones, top))
            scope_add(scope, top, true);
        return SCOPE_GIT;
    }
    if (is_unlink_in_folder(call))
        add_held_folder(call, change->path, scope);
    return SCOPE_HELD;
}

enum scope_source scope_find(const struct call *call, const struct change *change,
                             struct strv *scope)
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

bool scope_is_deleted_whole(const struct call *call)
{
    const char *program = call->caller->chain.items[0];
    const struct table_row *tool = table_find(table_file_tools, program);
    if (tool)
        return call->type == CALL_UNLINK && cell_has(tool->cells[TOOL_TRAITS], "whole");
    TABLE_EACH (remover, table_tree_removers)
        if (starts_with(program, remover->cells[0]))
            return is_unlink_in_folder(call);
    return false;
}

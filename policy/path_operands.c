/* policy/path_operands.c - make a file operand of a command visible to exec rules. */
#include "policy/decide.h"
#include "policy/tables/table.h"
#include "util/path.h"

USE_TABLE(path_operands);
enum {
    PROGRAM,
    SUBCOMMAND,
    EXCLUDING_ARGS,
    CHDIR_OPTION
};

/* The table's row for this command, or NULL. The cheap test comes first, since every exec passes
 * through here. */
static const struct table_row *find_row(const struct request *request)
{
    const struct strv *argv = &request->argv;
    TABLE_EACH (row, table_path_operands) {
        if (!strv_has(argv, row->cells[SUBCOMMAND]))
            continue;
        OWNED char *name = policy_chain_name(request->path, argv);
        OWNED char *wanted = xasprintf("%s %s", row->cells[PROGRAM], row->cells[SUBCOMMAND]);
        bool applies = streq(name, wanted);
        for (size_t i = 0; i < argv->count; i++)
            applies &= !cell_has(row->cells[EXCLUDING_ARGS], argv->items[i]);
        if (applies)
            return row;
    }
    return NULL;
}

static void insert_dashes(struct strv *argv, size_t at)
{
    strv_add(argv, "--");
    char *dashes = argv->items[argv->count - 1];
    memmove(argv->items + at + 1, argv->items + at, (argv->count - 1 - at) * sizeof dashes);
    argv->items[at] = dashes;
}

void policy_mark_path_operands(struct request *request,
                               bool (*is_path)(void *arg, const char *path), void *arg)
{
    const struct table_row *row = find_row(request);
    if (!row)
        return;
    struct strv *argv = &request->argv;
    OWNED char *folder = xstrdup(".");
    bool after_subcommand = false;
    for (size_t i = 1; i < argv->count; i++) {
        const char *word = argv->items[i];
        OWNED char *path = path_join(folder, word);
        if (!after_subcommand && streq(argv->items[i - 1], row->cells[CHDIR_OPTION])) {
            free(folder);
            folder = TAKE(path);
        } else if (after_subcommand && *word != '-' && !streq(word, ".")) {
            /* ./NAME is written as a path, so it counts when it is a folder too. */
            OWNED char *as_folder = path_join(path, "");
            if (is_path(arg, path) || (starts_with(word, "./") && is_path(arg, as_folder))) {
                insert_dashes(argv, i);
                return;
            }
        }
        after_subcommand |= streq(word, row->cells[SUBCOMMAND]);
    }
}

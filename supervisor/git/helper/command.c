#include "supervisor/git/helper/command.h"

#include "supervisor/git/helper/helper.h"
#include "util/path.h"

USE_TABLE(git_subcommands);
USE_TABLE(git_options_with_value);
USE_TABLE(git_options_not_followed);

static bool take_value(struct command *c, const char *joined, const char *next)
{
    if (cell_has("-B -C --force-create", c->options.items[c->options.count - 1]))
        c->forced_branch = joined ? joined : next;
    return !joined;
}

/* Add a long option, or a run of short ones. Returns whether the next word is an option's value. */
static bool add_option(struct command *c, char **word)
{
    const char *with_value = c->row->cells[COLUMN_VALUE_OPTIONS];
    if ((*word)[1] == '-') {
        const char *equals = strchr(*word, '=');
        size_t length = strcspn(*word, "=");
        strv_add_owned(&c->options, xstrndup(*word, length));
        return cell_lists(with_value, *word, length) &&
               take_value(c, equals ? equals + 1 : NULL, word[1]);
    }
    for (const char *at = *word + 1; *at; at++) {
        strv_add_owned(&c->options, xasprintf("-%c", *at));
        if (cell_has(with_value, c->options.items[c->options.count - 1]))
            return take_value(c, at[1] ? at + 1 : NULL, word[1]);
    }
    return false;
}

static void parse_arguments(struct command *c, char **word)
{
    for (; *word; word++) {
        if (c->has_dashes || (*word)[0] != '-' || !(*word)[1]) {
            strv_add(&c->operands, *word);
            c->before_dashes += !c->has_dashes;
        } else if (streq(*word, "--")) {
            c->has_dashes = true;
        } else if (add_option(c, word) && word[1]) {
            word++;
        }
    }
}

static bool change_folder(struct command *c, const char *folder)
{
    OWNED char *path = path_join(c->cwd, folder);
    free(c->cwd);
    c->cwd = realpath(path, NULL);
    return c->cwd;
}

bool command_parse(struct command *c, const char *cwd, char **argv)
{
    *c = (struct command){.cwd = xstrdup(cwd)};
    const char *program = path_base(argv[0]);
    char **word = argv + 1;
    if (starts_with(program, "git-"))
        c->name = program + strlen("git-");
    for (; !c->name && *word; word++) {
        OWNED char *option = xstrndup(*word, strcspn(*word, "="));
        if (table_find(table_git_options_not_followed, option))
            return false;
        if (streq(*word, "-C")) {
            if (!*++word || !change_folder(c, *word))
                return false;
        } else if (table_find(table_git_options_with_value, *word)) {
            if (!*++word)
                return false;
            c->sets_remote |= strcasestr(*word, "remote") || strcasestr(*word, "url.");
        } else if ((*word)[0] != '-') {
            c->name = *word;
        } else {
            c->sets_remote |= starts_with(*word, "--config-env=");
        }
    }
    if (!c->name)
        return false;
    c->row = table_find(table_git_subcommands, c->name);
    c->row = c->row ? c->row : table_find(table_git_subcommands, "*");
    parse_arguments(c, word);
    c->top = repo_find_top(c->cwd);
    return c->top;
}

bool command_has(const struct command *c, const char *names)
{
    OWNED char *list = xasprintf(" %s", names);
    for (size_t i = 0; i < c->options.count; i++) {
        OWNED char *start = xasprintf(" %s", c->options.items[i]);
        if (strlen(start) > strlen(" --") ? strstr(list, start) != NULL
                                          : cell_has(names, start + 1))
            return true;
    }
    return false;
}

/* False for the whole work tree, for a path outside it, and for syntax that libgit2 lacks. */
static bool add_path(const struct command *c, const char *operand, struct strv *pathspec)
{
    OWNED char *path = path_clean(c->cwd, operand);
    const char *relative = path_below(path, c->top);
    if (operand[0] == ':' || !relative || !relative[0] || strpbrk(relative, "!\\["))
        return false;
    strv_add(pathspec, relative);
    return true;
}

void command_pathspec(const struct command *c, size_t first, struct strv *pathspec)
{
    bool narrow = first < c->operands.count || add_path(c, ".", pathspec);
    for (size_t i = first; narrow && i < c->operands.count; i++)
        narrow = add_path(c, c->operands.items[i], pathspec);
    if (!narrow)
        strv_free(pathspec);
}

void command_free(struct command *c)
{
    free(c->cwd);
    free(c->top);
    strv_free(&c->options);
    strv_free(&c->operands);
}

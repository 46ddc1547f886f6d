#include "supervisor/git/helper/command.h"

#include <strings.h>

#include "supervisor/git/helper/helper.h"
#include "util/path.h"

/* Options whose value can be the next word. */
static const struct {
    const char *command, *letters, *names;
} valued[] = {
    {"checkout", "bB", " --orphan --conflict --pathspec-from-file "},
    {"restore", "s", " --source --conflict --pathspec-from-file "},
    {"reset", "", " --pathspec-from-file "},
    {"rm", "", " --pathspec-from-file "},
    {"clean", "e", " --exclude "},
    {"push", "o", " --push-option --receive-pack --exec --recurse-submodules "},
};

static bool is_listed(const char *list, const char *word)
{
    OWNED char *padded = xasprintf(" %s ", word);
    return strstr(list, padded);
}

/* Returns whether the next word is its value. */
static bool add_option(struct command *c, const char *word)
{
    const char *letters = "", *names = "";
    for (size_t i = 0; i < COUNT(valued); i++) {
        if (streq(valued[i].command, c->name)) {
            letters = valued[i].letters;
            names = valued[i].names;
        }
    }
    if (word[1] == '-') {
        strv_add_owned(&c->options, xstrndup(word, strcspn(word, "=")));
        return is_listed(names, word);
    }
    for (const char *at = word + 1; *at; at++) {
        strv_add_owned(&c->options, xasprintf("-%c", *at));
        if (strchr(letters, *at))
            return !at[1];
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
        } else if (add_option(c, *word) && word[1]) {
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
        if (starts_with(*word, "--git-dir") || starts_with(*word, "--work-tree") ||
            streq(*word, "--icase-pathspecs"))
            return false;
        if (streq(*word, "-C")) {
            if (!*++word || !change_folder(c, *word))
                return false;
        } else if (is_listed(" -c --config-env --namespace --super-prefix --attr-source ", *word)) {
            if (!*++word)
                return false;
            c->configured |= strcasestr(*word, "remote") || strcasestr(*word, "url.");
        } else if ((*word)[0] != '-') {
            c->name = *word;
        } else {
            c->configured |= starts_with(*word, "--config-env=");
        }
    }
    if (!c->name)
        return false;
    parse_arguments(c, word);
    c->top = repo_find_top(c->cwd);
    return c->top;
}

bool command_has(const struct command *c, char letter, const char *name)
{
    for (size_t i = 0; i < c->options.count; i++) {
        const char *option = c->options.items[i];
        if (option[1] == '-' ? name && option[2] && starts_with(name, option + 2)
                             : option[1] == letter)
            return true;
    }
    return false;
}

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

#include "supervisor/config/options.h"

#include <stdio.h>

#include "policy/pattern/words.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/path.h"

#define ASK_TIMEOUT_MAX_S (365 * 24 * 3600)

struct option_row;
typedef bool option_fn(struct options *options, const struct option_row *row, const char *value,
                       struct err *e);

struct option_row {
    const char *flag;
    const char *value; /* its name in the help, or "" when it takes none */
    const char *help;
    option_fn *take;       /* NULL for a switch */
    size_t turns_on;       /* a switch: the offset of its bool */
    const char *directive; /* the policy line that it is short for */
    enum option_set set;
};

static void add_source(struct options *options, struct policy_source source)
{
    options->sources = xreallocarray(options->sources, options->source_count + 1, sizeof source);
    options->sources[options->source_count++] = source;
}

static bool take_workspace(struct options *options, const struct option_row *row, const char *value,
                           struct err *e)
{
    if (options->workspace)
        return err_set(e, 0, "%s was given twice; add more folders with --rw", row->flag);
    options->workspace = value;
    return true;
}

static bool take_worktree(struct options *options, const struct option_row *row, const char *value,
                          struct err *e)
{
    if (options->worktree)
        return err_set(e, 0, "%s was given twice", row->flag);
    options->worktree = value ? value : WORKTREE_DEFAULT_BRANCH;
    return true;
}

static bool take_profile(struct options *options, const struct option_row *row, const char *value,
                         struct err *e)
{
    if (options->profile)
        return err_set(e, 0, "%s was given twice; add more lines with --policy", row->flag);
    options->profile = value;
    return true;
}

static bool take_rule(struct options *options, const struct option_row *row, const char *value,
                      struct err *e)
{
    (void)e;
    add_source(options, (struct policy_source){.flag = row->flag, .text = xstrdup(value)});
    return true;
}

static bool take_file(struct options *options, const struct option_row *row, const char *value,
                      struct err *e)
{
    (void)e;
    add_source(options, (struct policy_source){.flag = row->flag, .file = xstrdup(value)});
    return true;
}

/* Quoted, so that the value stays one word of one line whatever it holds. */
static bool take_word(struct options *options, const struct option_row *row, const char *value,
                      struct err *e)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "%s ", row->directive);
    word_add_quoted(&line, value);
    return take_rule(options, row, line.data, e);
}

/* In a policy line a relative path starts at the workspace; in a flag, at the current folder. */
static bool take_path(struct options *options, const struct option_row *row, const char *value,
                      struct err *e)
{
    if (value[0] == '/' || starts_with(value, "~/"))
        return take_word(options, row, value, e);
    OWNED char *cwd = getcwd(NULL, 0);
    if (!cwd)
        return err_set(e, errno, "%s %s: find the current folder", row->flag, value);
    OWNED char *path = path_clean(cwd, value);
    return take_word(options, row, path, e);
}

static bool take_on_ask(struct options *options, const struct option_row *row, const char *value,
                        struct err *e)
{
    options->wait_for_answers = streq(value, "wait");
    if (!options->wait_for_answers && !streq(value, "deny"))
        return err_set(e, 0, "%s takes deny or wait, not '%s'", row->flag, value);
    return true;
}

static bool take_timeout(struct options *options, const struct option_row *row, const char *value,
                         struct err *e)
{
    char *end = NULL;
    double seconds = strtod(value, &end);
    if (value[strspn(value, "0123456789.")] || *end || seconds < 0.001 ||
        seconds > ASK_TIMEOUT_MAX_S)
        return err_set(e, 0, "%s takes a number of seconds from 0.001 to %d, not '%s'", row->flag,
                       ASK_TIMEOUT_MAX_S, value);
    options->ask_timeout_ms = (int64_t)(seconds * 1000);
    return true;
}

static bool take_by(struct options *options, const struct option_row *row, const char *value,
                    struct err *e)
{
    if (options->by)
        return err_set(e, 0, "%s was given twice; name the others with --ancestor", row->flag);
    options->by = value;
    return true;
}

static bool take_ancestor(struct options *options, const struct option_row *row, const char *value,
                          struct err *e)
{
    (void)row, (void)e;
    strv_add(&options->ancestors, value);
    return true;
}

static bool take_condition(struct options *options, const struct option_row *row, const char *value,
                           struct err *e)
{
    unsigned fact = 0;
    bool holds = false;
    if (!policy_condition(value, &fact, &holds, e))
        return err_wrap(e, "%s", row->flag);
    fact |= fact == FACT_YOUNG ? FACT_OWN : 0;
    options->stated |= fact;
    options->facts = holds ? options->facts | fact : options->facts & ~fact;
    return true;
}

#define SWITCH(field) .turns_on = offsetof(struct options, field)

static const struct option_row rows[] = {
    {"--workspace", "DIR", "work in DIR, not in the git work tree around here",
     .take = take_workspace},
    {"--worktree", "[=BRANCH]", "work in a git worktree, on a branch of its own",
     .take = take_worktree, .set = OPTIONS_RUN},
    {"--ro", "PATH", "also let it read PATH", .take = take_path, .directive = "ro"},
    {"--rw", "PATH", "also let it work in PATH, under the same gate", .take = take_path,
     .directive = "rw"},
    {"--env", "NAME[=VALUE]", "pass a variable in", .take = take_word, .directive = "env"},
    {"--allow-host", "HOST[:PORT]", "let it connect there without asking", .take = take_word,
     .directive = "allow connect"},
    {"--publish", "PORT", "let this machine reach PORT inside, as localhost", .take = take_word,
     .directive = "publish"},
    {"--profile", "NAME|none", "the agent's profile; by default the command's name",
     .take = take_profile},
    {"--offline", "", "deny every outside connection without asking", SWITCH(offline)},
    {"--strict", "", "ask about every delete but in temp, home and scratch", SWITCH(strict)},
    {"--rule", "LINE", "add a policy line, such as 'deny exec git push'", .take = take_rule},
    {"--policy", "FILE", "add a file of policy lines", .take = take_file},
    {"--prefix", "KEY", "start commands with KEY, such as C-q, not Ctrl-\\", .take = take_word,
     .directive = "prefix"},
    {"--on-ask", "deny|wait", "with no terminal: deny (default), or await `approve`",
     .take = take_on_ask, .set = OPTIONS_RUN},
    {"--ask-timeout", "SECONDS", "deny a question that has waited that long", .take = take_timeout,
     .set = OPTIONS_RUN},
    {"--no-record", "", "keep no recording of the screen", SWITCH(no_record), .set = OPTIONS_RUN},
    {"--by", "PROGRAM", "suppose that PROGRAM makes the call", .take = take_by,
     .set = OPTIONS_CHECK},
    {"--ancestor", "PROGRAM", "suppose that it runs below PROGRAM; repeatable",
     .take = take_ancestor, .set = OPTIONS_CHECK},
    {"--if", "CONDITION", "suppose that the file is saved, ignored, young...; repeatable",
     .take = take_condition, .set = OPTIONS_CHECK},
};

static bool in_set(const struct option_row *row, enum option_set set)
{
    return row->set == OPTIONS_POLICY || row->set == set;
}

static const struct option_row *find_row(enum option_set set, const char *word, size_t length)
{
    for (size_t i = 0; i < COUNT(rows); i++)
        if (in_set(&rows[i], set) && strlen(rows[i].flag) == length &&
            starts_with(word, rows[i].flag))
            return &rows[i];
    return NULL;
}

/* Take the option at *words, with its value, and move past them. */
static bool parse_one(struct options *options, enum option_set set, char ***words, struct err *e)
{
    const char *word = *(*words)++;
    size_t length = strcspn(word, "=");
    const char *value = word[length] ? word + length + 1 : NULL;
    const struct option_row *row = find_row(set, word, length);
    if (!row)
        return err_set(e, 0, "unknown option %.*s; --help lists the options", (int)length, word);
    if (!row->take) {
        if (value)
            return err_set(e, 0, "%s takes no value", row->flag);
        *(bool *)((char *)options + row->turns_on) = true;
        return true;
    }
    if (row->value[0] == '[') /* optional, so only after = */
        return row->take(options, row, value, e);
    if (!value && **words && !starts_with(**words, "--"))
        value = *(*words)++;
    if (!value || !*value)
        return err_set(e, 0, "%s needs a value: %s %s", row->flag, row->flag, row->value);
    return row->take(options, row, value, e);
}

bool options_parse(struct options *options, enum option_set set, int argc, char **argv,
                   struct err *e)
{
    char **words = argv + 1, **end = argv + argc;
    while (words < end && (*words)[0] == '-' && !streq(*words, "--"))
        if (!parse_one(options, set, &words, e))
            return false;
    options->separated = words < end && streq(*words, "--");
    for (words += options->separated; words < end; words++)
        strv_add(&options->operands, *words);
    return true;
}

void options_free(struct options *options)
{
    for (size_t i = 0; i < options->source_count; i++) {
        free(options->sources[i].text);
        free(options->sources[i].file);
    }
    free(options->sources);
    strv_free(&options->ancestors);
    strv_free(&options->operands);
    *options = (struct options){0};
}

void options_print_row(const char *name, const char *operands, const char *help)
{
    OWNED char *usage = xasprintf("%s%s%s", name, starts_with(operands, "[=") ? "" : " ", operands);
    printf("  %-24s %s\n", usage, help);
}

void options_print_help(enum option_set set)
{
    for (size_t i = 0; i < COUNT(rows); i++)
        if (in_set(&rows[i], set))
            options_print_row(rows[i].flag, rows[i].value, rows[i].help);
}

#include "supervisor/cli/args.h"

#include <getopt.h>
#include <stdio.h>
#include <time.h>

#include "policy/pattern/words.h"
#include "supervisor/cli/cli.h"
#include "supervisor/worktree/worktree.h"
#include "util/fd.h"
#include "util/path.h"

#define FIRST_FLAG_CODE 256 /* above every character that getopt_long can return */
#define DAY_S (24 * 3600)
#define ASK_TIMEOUT_MAX_S (365 * DAY_S)

/* Reading the command line, one argument at a time. */

enum arg_kind {
    ARG_END, /* nothing is left, or the word is "--" */
    ARG_OPERAND,
    ARG_FLAG,
    ARG_UNKNOWN_FLAG,
    ARG_VALUE_MISSING,
    ARG_VALUE_UNWANTED,
};

struct arg {
    enum arg_kind kind;
    char **word;       /* its place in argv */
    int flag;          /* its place in the table of flags, if it is one of them */
    const char *value; /* NULL if the flag has none */
};

static bool value_is_optional(const char *operand)
{
    return starts_with(operand, "[=");
}

static struct option long_option(const struct flag *flag, size_t index)
{
    int has_arg = !flag->operand                     ? no_argument
                  : value_is_optional(flag->operand) ? optional_argument
                                                     : required_argument;
    return (struct option){flag->name + strlen("--"), has_arg, NULL, FIRST_FLAG_CODE + (int)index};
}

/* Set optind to 0 before the first call. Stop at the first result that is neither an operand nor
 * a flag. */
static struct arg next_arg(int argc, char **argv, const struct option *flags)
{
    struct arg arg = {.word = argv + (optind ? optind : 1)};
    /* "-" returns operands in their place, whatever POSIXLY_CORRECT says. ":" silences getopt. */
    int code = getopt_long(argc, argv, "-:", flags, NULL);
    bool failed = code == '?' || code == ':';
    int index = (failed ? optopt : code) - FIRST_FLAG_CODE;
    if (code == -1)
        return arg;
    arg.kind = (*arg.word)[0] == '-' ? ARG_UNKNOWN_FLAG : ARG_OPERAND;
    /* getopt_long accepts abbreviations. They are refused here, since a flag that a later release
     * adds could make one ambiguous, and so break a script. */
    while (flags->name && flags->val != FIRST_FLAG_CODE + index)
        flags++;
    if (!flags->name || strcspn(*arg.word + strlen("--"), "=") != strlen(flags->name))
        return arg;
    arg.kind = !failed ? ARG_FLAG : code == ':' ? ARG_VALUE_MISSING : ARG_VALUE_UNWANTED;
    arg.flag = index;
    arg.value = optarg;
    return arg;
}

bool args_is_help(const char *word)
{
    return word && (streq(word, "--help") || streq(word, "-h"));
}

/* The flags of a subcommand. */

static void print_help(const struct syntax *syntax)
{
    printf("Usage: agentsup %s\n\n%s\n\n", syntax->usage, syntax->about);
    for (size_t i = 0; i < syntax->flag_count; i++) {
        const struct flag *flag = &syntax->flags[i];
        OWNED char *left = xasprintf("%s %s", flag->name, flag->operand ? flag->operand : "");
        printf("  %-19s %s\n", left, flag->help);
    }
}

bool args_parse(const struct syntax *syntax, int argc, char **argv, const char **operands,
                int *status)
{
    static const char *const mistakes[] = {
        [ARG_END] = "is not an option",          [ARG_OPERAND] = "is one argument too many",
        [ARG_UNKNOWN_FLAG] = "is not an option", [ARG_VALUE_MISSING] = "needs a value",
        [ARG_VALUE_UNWANTED] = "takes no value",
    };
    OWNED struct option *flags = xcalloc(syntax->flag_count + 1, sizeof *flags);
    for (size_t i = 0; i < syntax->flag_count; i++)
        flags[i] = long_option(&syntax->flags[i], i);
    struct arg arg;
    size_t count = 0;
    for (optind = 0;;) {
        arg = next_arg(argc, argv, flags);
        if (arg.kind == ARG_FLAG)
            *syntax->flags[arg.flag].value = arg.value ? arg.value : "";
        else if (arg.kind == ARG_OPERAND && count < syntax->operands_max)
            operands[count++] = *arg.word;
        else
            break;
    }
    if (!*arg.word)
        return true;
    *status = args_is_help(*arg.word) ? STATUS_OK : STATUS_USAGE;
    if (*status == STATUS_OK)
        print_help(syntax);
    else
        say("%s %s; see `agentsup %s --help`", *arg.word, mistakes[arg.kind], argv[0]);
    return false;
}

/* The options that describe a run. */

struct run_option;
typedef bool option_fn(struct options *options, const struct run_option *row, const char *value,
                       struct err *e);

struct run_option {
    struct flag flag;
    option_fn *take;       /* stores the value; NULL for a flag that has none */
    size_t turns_on;       /* for a flag without a value: the offset of its bool in the options */
    const char *directive; /* the start of the policy line that the flag is short for */
    enum option_set set;
};

static void add_source(struct options *options, struct policy_source source)
{
    options->sources = xreallocarray(options->sources, options->source_count + 1, sizeof source);
    options->sources[options->source_count++] = source;
}

static bool take_workspace(struct options *options, const struct run_option *row, const char *value,
                           struct err *e)
{
    if (options->workspace)
        return err_set(e, 0, "%s was given twice; add more folders with --rw", row->flag.name);
    options->workspace = value;
    return true;
}

static bool take_worktree(struct options *options, const struct run_option *row, const char *value,
                          struct err *e)
{
    if (options->worktree)
        return err_set(e, 0, "%s was given twice", row->flag.name);
    options->worktree = value ? value : WORKTREE_DEFAULT_BRANCH;
    return true;
}

static bool take_profile(struct options *options, const struct run_option *row, const char *value,
                         struct err *e)
{
    if (options->profile)
        return err_set(e, 0, "%s was given twice; add more lines with --policy", row->flag.name);
    options->profile = value;
    return true;
}

static bool take_rule(struct options *options, const struct run_option *row, const char *value,
                      struct err *e)
{
    (void)e;
    add_source(options, (struct policy_source){.flag = row->flag.name, .text = xstrdup(value)});
    return true;
}

static bool take_file(struct options *options, const struct run_option *row, const char *value,
                      struct err *e)
{
    (void)e;
    add_source(options, (struct policy_source){.flag = row->flag.name, .file = xstrdup(value)});
    return true;
}

/* The value is quoted, so that it stays one word of one policy line whatever it holds. */
static bool take_word(struct options *options, const struct run_option *row, const char *value,
                      struct err *e)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "%s ", row->directive);
    word_add_quoted(&line, value);
    return take_rule(options, row, line.data, e);
}

/* In a policy line a relative path starts at the workspace; in a flag, at the current folder. */
static bool take_path(struct options *options, const struct run_option *row, const char *value,
                      struct err *e)
{
    if (value[0] == '/' || starts_with(value, "~/"))
        return take_word(options, row, value, e);
    OWNED char *cwd = getcwd(NULL, 0);
    if (!cwd)
        return err_set(e, errno, "%s %s: find the current folder", row->flag.name, value);
    OWNED char *path = path_clean(cwd, value);
    return take_word(options, row, path, e);
}

static bool take_on_ask(struct options *options, const struct run_option *row, const char *value,
                        struct err *e)
{
    options->wait_for_answers = streq(value, "wait");
    if (!options->wait_for_answers && !streq(value, "deny"))
        return err_set(e, 0, "%s takes deny or wait, not '%s'", row->flag.name, value);
    return true;
}

static bool take_timeout(struct options *options, const struct run_option *row, const char *value,
                         struct err *e)
{
    char *end = NULL;
    double seconds = strtod(value, &end);
    if (value[strspn(value, "0123456789.")] || *end || seconds < 0.001 ||
        seconds > ASK_TIMEOUT_MAX_S)
        return err_set(e, 0, "%s takes a number of seconds from 0.001 to %d, not '%s'",
                       row->flag.name, ASK_TIMEOUT_MAX_S, value);
    options->ask_timeout_ms = (int64_t)(seconds * 1000);
    return true;
}

static bool take_by(struct options *options, const struct run_option *row, const char *value,
                    struct err *e)
{
    if (options->by)
        return err_set(e, 0, "%s was given twice; name the others with --ancestor", row->flag.name);
    options->by = value;
    return true;
}

static bool take_ancestor(struct options *options, const struct run_option *row, const char *value,
                          struct err *e)
{
    (void)row, (void)e;
    strv_add(&options->ancestors, value);
    return true;
}

static bool take_condition(struct options *options, const struct run_option *row, const char *value,
                           struct err *e)
{
    unsigned fact = 0;
    bool holds = false;
    if (!policy_condition(value, &fact, &holds, e))
        return err_wrap(e, "%s", row->flag.name);
    fact |= fact == FACT_YOUNG ? FACT_OWN : 0;
    options->stated |= fact;
    options->facts = holds ? options->facts | fact : options->facts & ~fact;
    return true;
}

#define SWITCH(field) .turns_on = offsetof(struct options, field)

static const struct run_option run_options[] = {
    {{"--workspace", "DIR", "work in DIR, not in the git work tree around here", NULL},
     .take = take_workspace},
    {{"--worktree", "[=BRANCH]", "work in a git worktree, on a branch of its own", NULL},
     .take = take_worktree,
     .set = OPTIONS_RUN},
    {{"--ro", "PATH", "also let it read PATH", NULL}, .take = take_path, .directive = "ro"},
    {{"--rw", "PATH", "also let it work in PATH, under the same gate", NULL},
     .take = take_path,
     .directive = "rw"},
    {{"--env", "NAME[=VALUE]", "pass a variable in", NULL}, .take = take_word, .directive = "env"},
    {{"--allow-host", "HOST[:PORT]", "let it connect there without asking", NULL},
     .take = take_word,
     .directive = "allow connect"},
    {{"--publish", "PORT", "let this machine reach PORT inside, as localhost", NULL},
     .take = take_word,
     .directive = "publish"},
    {{"--profile", "NAME|none", "the agent's profile; by default the command's name", NULL},
     .take = take_profile},
    {{"--offline", NULL, "deny every outside connection without asking", NULL}, SWITCH(offline)},
    {{"--strict", NULL, "ask about every delete but in temp, home and scratch", NULL},
     SWITCH(strict)},
    {{"--rule", "LINE", "add a policy line, such as 'deny exec git push'", NULL},
     .take = take_rule},
    {{"--policy", "FILE", "add a file of policy lines", NULL}, .take = take_file},
    {{"--prefix", "KEY", "start commands with KEY, such as C-q, not Ctrl-\\", NULL},
     .take = take_word,
     .directive = "prefix"},
    {{"--on-ask", "deny|wait", "with no terminal: deny (default), or await `approve`", NULL},
     .take = take_on_ask,
     .set = OPTIONS_RUN},
    {{"--ask-timeout", "SECONDS", "deny a question that has waited that long", NULL},
     .take = take_timeout,
     .set = OPTIONS_RUN},
    {{"--no-record", NULL, "keep no recording of the screen", NULL},
     SWITCH(no_record),
     .set = OPTIONS_RUN},
    {{"--by", "PROGRAM", "suppose that PROGRAM makes the call", NULL},
     .take = take_by,
     .set = OPTIONS_CHECK},
    {{"--ancestor", "PROGRAM", "suppose that it runs below PROGRAM; repeatable", NULL},
     .take = take_ancestor,
     .set = OPTIONS_CHECK},
    {{"--if", "CONDITION", "suppose that the file is saved, ignored, young...; repeatable", NULL},
     .take = take_condition,
     .set = OPTIONS_CHECK},
};

static bool in_set(const struct run_option *row, enum option_set set)
{
    return row->set == OPTIONS_POLICY || row->set == set;
}

static bool take_option(struct options *options, const struct arg *arg, struct err *e)
{
    const char *word = *arg->word, *value = arg->value;
    if (arg->kind == ARG_UNKNOWN_FLAG)
        return err_set(e, 0, "unknown option %.*s; --help lists the options",
                       (int)strcspn(word, "="), word);
    const struct run_option *row = &run_options[arg->flag];
    const struct flag *flag = &row->flag;
    if (arg->kind == ARG_VALUE_UNWANTED)
        return err_set(e, 0, "%s takes no value", flag->name);
    if (!row->take) {
        *(bool *)((char *)options + row->turns_on) = true;
        return true;
    }
    /* In `--ro -- make`, the value was forgotten: it is not "--". */
    bool missing = arg->kind == ARG_VALUE_MISSING || !value || !*value ||
                   (value == arg->word[1] && starts_with(value, "--"));
    if (missing && !value_is_optional(flag->operand))
        return err_set(e, 0, "%s needs a value: %s %s", flag->name, flag->name, flag->operand);
    return row->take(options, row, value, e);
}

bool args_parse_options(struct options *options, enum option_set set, int argc, char **argv,
                        struct err *e)
{
    struct option flags[COUNT(run_options) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT(run_options); i++)
        if (in_set(&run_options[i], set))
            flags[count++] = long_option(&run_options[i].flag, i);
    optind = 0;
    struct arg arg = next_arg(argc, argv, flags);
    for (; arg.kind != ARG_END && arg.kind != ARG_OPERAND; arg = next_arg(argc, argv, flags))
        if (!take_option(options, &arg, e))
            return false;
    options->separated = arg.kind == ARG_END && *arg.word;
    for (char **word = arg.word + options->separated; *word; word++)
        strv_add(&options->operands, *word);
    return true;
}

void args_print_row(const char *name, const char *operands, const char *help)
{
    operands = operands ? operands : "";
    OWNED char *usage = xasprintf("%s%s%s", name, value_is_optional(operands) ? "" : " ", operands);
    printf("  %-24s %s\n", usage, help);
}

void args_print_options(enum option_set set)
{
    for (const struct run_option *row = run_options; row < run_options + COUNT(run_options); row++)
        if (in_set(row, set))
            args_print_row(row->flag.name, row->flag.operand, row->flag.help);
}

/* Values: ids and times. */

/* Returns what follows the digits, or NULL. */
static const char *parse_number(const char *text, int64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return *text >= '0' && *text <= '9' && !errno ? end : NULL;
}

bool args_parse_id(const char *word, const char *listed_by, int64_t *id)
{
    const char *rest = word ? parse_number(word, id) : NULL;
    if (rest && !*rest && *id > 0)
        return true;
    say("an id is needed: one of the numbers that `agentsup %s` lists", listed_by);
    return false;
}

static bool parse_age(const char *text, int64_t now_ms, int64_t *time_ms)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"h", 3600}, {"d", DAY_S}, {"w", 7 * DAY_S}};
    int64_t number = 0;
    const char *unit = parse_number(text, &number);
    for (size_t i = 0; unit && number <= INT32_MAX && i < COUNT(units); i++) {
        if (streq(unit, units[i].name)) {
            *time_ms = now_ms - number * units[i].seconds * 1000;
            return true;
        }
    }
    return false;
}

static bool parse_date(const char *text, int64_t *time_ms)
{
    static const char *const formats[] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T", "%FT%T%z"};
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm date = {.tm_isdst = -1};
        const char *rest = strptime(text, formats[i], &date);
        if (!rest || *rest)
            continue;
        long offset = date.tm_gmtoff;
        int day = date.tm_mday;
        *time_ms = (int64_t)(ends_with(formats[i], "%z") ? timegm(&date) - offset : mktime(&date));
        *time_ms *= 1000;
        return date.tm_mday == day;
    }
    return false;
}

bool args_parse_time(const char *text, int64_t now_ms, int64_t *time_ms)
{
    if (!streq(text, "today") && !streq(text, "yesterday"))
        return parse_age(text, now_ms, time_ms) || parse_date(text, time_ms);
    time_t now = now_ms / 1000;
    struct tm date = {0};
    localtime_r(&now, &date);
    date.tm_hour = date.tm_min = date.tm_sec = 0;
    date.tm_isdst = -1;
    date.tm_mday -= streq(text, "yesterday");
    *time_ms = (int64_t)mktime(&date) * 1000;
    return true;
}

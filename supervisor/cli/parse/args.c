#include "supervisor/cli/parse/args.h"

#include <ctype.h>
#include <getopt.h>
#include <stdio.h>
#include <time.h>

#include "policy/pattern/words.h"
#include "policy/policy.h"
#include "policy/tables/table.h"
#include "supervisor/cli/print/output.h"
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
    int flag;          /* the index that long_option was given for it */
    const char *value; /* NULL if the flag has none */
};

static bool value_is_optional(const char *operand)
{
    return starts_with(operand, "[=");
}

static struct option long_option(const char *name, const char *operand, size_t index)
{
    int has_arg = !operand                     ? no_argument
                  : value_is_optional(operand) ? optional_argument
                                               : required_argument;
    return (struct option){name + strlen("--"), has_arg, NULL, FIRST_FLAG_CODE + (int)index};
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

char **args_split(int *argc, char **argv)
{
    int end = 1;
    while (end < *argc && !streq(argv[end], "--"))
        end++;
    char **rest = argv + (end < *argc ? end + 1 : end);
    argv[end] = NULL;
    *argc = end;
    return rest;
}

bool args_is_help(const char *word)
{
    return word && (streq(word, "--help") || streq(word, "-h"));
}

/* The flags of a subcommand. */

void args_parse(const struct syntax *syntax, int argc, char **argv, const char **operands)
{
    static const char *const mistakes[] = {
        [ARG_END] = "is not an option",          [ARG_OPERAND] = "is one argument too many",
        [ARG_UNKNOWN_FLAG] = "is not an option", [ARG_VALUE_MISSING] = "needs a value",
        [ARG_VALUE_UNWANTED] = "takes no value",
    };
    OWNED struct option *flags = xcalloc(syntax->flag_count + 1, sizeof *flags);
    for (size_t i = 0; i < syntax->flag_count; i++)
        flags[i] = long_option(syntax->flags[i].name, syntax->flags[i].operand, i);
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
    if (args_is_help(*arg.word)) {
        printf("Usage: agentsup %s\n\n%s\n\n", syntax->usage, syntax->about);
        for (size_t i = 0; i < syntax->flag_count; i++) {
            const struct flag *flag = &syntax->flags[i];
            OWNED char *left = xasprintf("%s %s", flag->name, flag->operand ? flag->operand : "");
            printf("  %-19s %s\n", left, flag->help);
        }
        exit(output_flush() ? STATUS_OK : STATUS_NEGATIVE);
    }
    if (*arg.word)
        cli_usage_error("%s %s; see `agentsup %s --help`", *arg.word, mistakes[arg.kind], argv[0]);
}

/* The options that describe a run. */

/* One option as it was given, for a take_ function to store in `options` or refuse in *e. */
struct given {
    struct options *options;
    const struct run_option *row;
    const char *name, *value;
    struct err *e;
};

struct run_option {
    const char *name, *operand, *help; /* as in struct flag */
    bool (*take)(struct given given);  /* NULL: set the bool at `member` */
    size_t member;                     /* an offset in struct options */
    const char *instead;               /* take_once: advice to add to the error for a second use */
    const char *directive; /* take_word, take_path: the policy line that the flag is short for */
    enum option_set set;
};

/* Set the string at `member`. Only --worktree can come without a value. */
static bool take_once(struct given given)
{
    const char **member = (void *)((char *)given.options + given.row->member);
    if (*member)
        return err_set(given.e, 0, "%s was given twice%s", given.name, given.row->instead);
    *member = given.value ? given.value : WORKTREE_DEFAULT_BRANCH;
    return true;
}

static bool take_policy(struct given given)
{
    strv_add(&given.options->policy_flags, given.name);
    strv_add(&given.options->policy_values, given.value);
    return true;
}

/* The value is quoted, so that it stays one word of one policy line whatever it holds. */
static bool take_word(struct given given)
{
    OWNED_BUF line = {0};
    buf_printf(&line, "%s ", given.row->directive);
    word_add_quoted(&line, given.value);
    given.value = line.data;
    return take_policy(given);
}

/* A relative path is made absolute, because in a flag it starts at the current folder, and in a
 * policy line it would start at the workspace. */
static bool take_path(struct given given)
{
    if (given.value[0] == '/' || starts_with(given.value, "~/"))
        return take_word(given);
    OWNED char *cwd = getcwd(NULL, 0);
    if (!cwd)
        return err_set(given.e, errno, "%s %s: find the current folder", given.name, given.value);
    OWNED char *path = path_clean(cwd, given.value);
    given.value = path;
    return take_word(given);
}

static bool take_on_ask(struct given given)
{
    given.options->wait_for_answers = streq(given.value, "wait");
    return given.options->wait_for_answers || streq(given.value, "deny") ||
           err_set(given.e, 0, "%s takes deny or wait, not '%s'", given.name, given.value);
}

static bool take_timeout(struct given given)
{
    char *end = NULL;
    double seconds = strtod(given.value, &end);
    if (given.value[strspn(given.value, "0123456789.")] || *end || seconds < 0.001 ||
        seconds > ASK_TIMEOUT_MAX_S)
        return err_set(given.e, 0, "%s takes a number of seconds from 0.001 to %d, not '%s'",
                       given.name, ASK_TIMEOUT_MAX_S, given.value);
    given.options->ask_timeout_ms = (int64_t)(seconds * 1000);
    return true;
}

static bool take_ancestor(struct given given)
{
    strv_add(&given.options->ancestors, given.value);
    return true;
}

static bool take_condition(struct given given)
{
    struct options *options = given.options;
    const struct condition *condition = policy_find_condition(given.value, given.e);
    if (!condition)
        return err_wrap(given.e, "%s", given.name);
    /* Stating `young` states `own` too. */
    unsigned fact = condition->fact | (condition->fact == FACT_YOUNG ? FACT_OWN : 0);
    options->stated |= fact;
    options->facts = condition->holds ? options->facts | fact : options->facts & ~fact;
    return true;
}

#define SWITCH(name) .member = offsetof(struct options, name)
#define ONCE(name, advice) take_once, offsetof(struct options, name), .instead = (advice)

static const struct run_option run_options[] = {
    {"--workspace", "DIR", "work in DIR, not in the git work tree around here",
     ONCE(workspace, "; add more folders with --rw")},
    {"--worktree", "[=BRANCH]", "work in a git worktree, on a branch of its own",
     ONCE(worktree, ""), .set = OPTIONS_RUN},
    {"--ro", "PATH", "also let it read PATH", .take = take_path, .directive = "ro"},
    {"--rw", "PATH", "also let it work in PATH, under the same gate", .take = take_path,
     .directive = "rw"},
    {"--env", "NAME[=VALUE]", "pass a variable in", .take = take_word, .directive = "env"},
    {"--allow-host", "HOST[:PORT]", "let it connect there without asking", .take = take_word,
     .directive = "allow connect"},
    {"--publish", "PORT", "let this machine reach PORT inside, as localhost", .take = take_word,
     .directive = "publish"},
    {"--profile", "NAME|none", "the agent's profile; by default the command's name",
     ONCE(profile, "; add more lines with --policy")},
    {"--offline", NULL, "deny every outside connection without asking", SWITCH(offline)},
    {"--strict", NULL, "ask about every delete but in temp, home and scratch", SWITCH(strict)},
    {"--rule", "LINE", "add a policy line, such as 'deny exec git push'", .take = take_policy},
    {"--policy", "FILE", "add a file of policy lines", .take = take_policy},
    {"--prefix", "KEY", "start commands with KEY, such as C-q, not Ctrl-\\", .take = take_word,
     .directive = "prefix"},
    {"--on-ask", "deny|wait", "with no terminal: deny (default), or await `approve`",
     .take = take_on_ask, .set = OPTIONS_RUN},
    {"--ask-timeout", "SECONDS", "deny a question that has waited that long", .take = take_timeout,
     .set = OPTIONS_RUN},
    {"--no-record", NULL, "keep no recording of the screen", SWITCH(no_record), .set = OPTIONS_RUN},
    {"--by", "PROGRAM", "suppose that PROGRAM makes the call",
     ONCE(by, "; name the others with --ancestor"), .set = OPTIONS_CHECK},
    {"--ancestor", "PROGRAM", "suppose that it runs below PROGRAM; repeatable",
     .take = take_ancestor, .set = OPTIONS_CHECK},
    {"--if", "CONDITION", "suppose that the file is saved, ignored, young...; repeatable",
     .take = take_condition, .set = OPTIONS_CHECK},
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
    if (arg->kind == ARG_VALUE_UNWANTED)
        return err_set(e, 0, "%s takes no value", row->name);
    if (!row->take) {
        *(bool *)((char *)options + row->member) = true;
        return true;
    }
    /* In `--ro -- make`, the value was forgotten: it is not "--". */
    bool missing = arg->kind == ARG_VALUE_MISSING || !value || !*value ||
                   (value == arg->word[1] && starts_with(value, "--"));
    if (missing && !value_is_optional(row->operand))
        return err_set(e, 0, "%s needs a value: %s %s", row->name, row->name, row->operand);
    return row->take((struct given){options, row, row->name, value, e});
}

bool args_parse_options(struct options *options, enum option_set set, int argc, char **argv,
                        struct err *e)
{
    struct option flags[COUNT(run_options) + 1] = {0};
    for (size_t i = 0, count = 0; i < COUNT(run_options); i++)
        if (in_set(&run_options[i], set))
            flags[count++] = long_option(run_options[i].name, run_options[i].operand, i);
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

void args_print_options(enum option_set set, const char *except)
{
    for (const struct run_option *row = run_options; row < run_options + COUNT(run_options); row++)
        if (in_set(row, set) && !(except && streq(row->name, except)))
            args_print_row(row->name, row->operand, row->help);
}

/* Values: ids and times. */

/* Returns the text after the digits, or NULL if there are none or the number is too large. */
static const char *parse_number(const char *text, int64_t *number)
{
    char *end = NULL;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return *text >= '0' && *text <= '9' && !errno ? end : NULL;
}

int64_t args_parse_id(const char *word, const char *listed_by)
{
    int64_t id = 0;
    const char *rest = word ? parse_number(word, &id) : NULL;
    if (!rest || *rest || id <= 0)
        cli_usage_error("an id is needed: one of the numbers that `agentsup %s` lists", listed_by);
    return id;
}

/* The seconds in the unit at *text, which moves past it; or 0. */
static int take_unit(const char **text)
{
    static const struct {
        const char *names;
        int seconds;
    } units[] = {{"s sec secs second seconds", 1},
                 {"m min mins minute minutes", 60},
                 {"h hr hrs hour hours", 3600},
                 {"d day days", DAY_S},
                 {"w week weeks", 7 * DAY_S}};
    const char *word = *text + strspn(*text, " ");
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz");
    *text = word + length + strspn(word + length, " ");
    for (size_t i = 0; length && i < COUNT(units); i++)
        if (cell_lists(units[i].names, word, length))
            return units[i].seconds;
    return 0;
}

/* One or more numbers with units, as in "1h30m" or "10 min ago". */
static bool parse_age(const char *text, int64_t now_ms, int64_t *time_ms)
{
    int64_t seconds = 0;
    do {
        int64_t number = 0;
        text = parse_number(text, &number);
        int unit = text && number <= INT32_MAX ? take_unit(&text) : 0;
        if (!unit || seconds > INT32_MAX)
            return false;
        seconds += number * unit;
    } while (*text && !streq(text, "ago"));
    *time_ms = now_ms - seconds * 1000;
    return true;
}

/* "today" or "yesterday", a time of day, or both. A time alone is the last one that has passed. */
static bool parse_day(const char *text, int64_t now_ms, int64_t *time_ms)
{
    const char *day = starts_with(text, "today")       ? "today"
                      : starts_with(text, "yesterday") ? "yesterday"
                                                       : "";
    const char *rest = text + strlen(day) + strspn(text + strlen(day), " ");
    struct tm today = {0}, clock = {0};
    if (*rest || !*day) {
        const char *end = strptime(rest, "%T", &clock);
        end = end ? end : strptime(rest, "%R", &clock);
        if (!end || *end)
            return false;
    }
    localtime_r(&(time_t){now_ms / 1000}, &today);
    for (int back = streq(day, "yesterday");; back++) {
        struct tm date = {clock.tm_sec, clock.tm_min,  clock.tm_hour, today.tm_mday - back,
                          today.tm_mon, today.tm_year, .tm_isdst = -1};
        *time_ms = (int64_t)mktime(&date) * 1000;
        if (*day || *time_ms <= now_ms)
            return true;
    }
}

/* Cut the fraction out of a time such as 16:57:48.880Z, and return it in milliseconds. */
static int take_fraction(char *text)
{
    char *dot = strchr(text, '.');
    size_t digits = dot ? strspn(dot + 1, DIGITS) : 0;
    if (!digits || strchr(text, ':') == strrchr(text, ':') || dot - text < 3 || dot[-3] != ':')
        return 0;
    int ms = 0;
    for (size_t i = 1; i <= 3; i++)
        ms = ms * 10 + (i <= digits ? dot[i] - '0' : 0);
    memmove(dot, dot + 1 + digits, strlen(dot + digits));
    return ms;
}

static bool parse_date(const char *given, int64_t *time_ms)
{
    OWNED char *text = xstrdup(given);
    int ms = take_fraction(text);
    static const char *const formats[] = {"%F", "%F %R", "%F %T", "%FT%R", "%FT%T", "%FT%T%z"};
    for (size_t i = 0; i < COUNT(formats); i++) {
        struct tm date = {.tm_isdst = -1};
        const char *rest = strptime(text, formats[i], &date);
        if (!rest || *rest)
            continue;
        long offset = date.tm_gmtoff;
        int day = date.tm_mday;
        *time_ms = (int64_t)(ends_with(formats[i], "%z") ? timegm(&date) - offset : mktime(&date));
        *time_ms = *time_ms * 1000 + ms;
        return date.tm_mday == day; /* February 31 would have become a day in March */
    }
    return false;
}

bool args_parse_time(const char *text, int64_t now_ms, int64_t *time_ms)
{
    OWNED char *lower = xstrdup(text);
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    /* 1M could be meant as a month. */
    return (!ends_with(text, "M") && parse_age(lower, now_ms, time_ms)) ||
           parse_day(lower, now_ms, time_ms) || parse_date(text, time_ms);
}

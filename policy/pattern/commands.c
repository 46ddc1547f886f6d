#include "policy/pattern/commands.h"

#include "policy/pattern/glob.h"
#include "policy/tables/table.h"

/* One operand or flag of a pattern. */
struct command_term {
    struct strv choices; /* globs, of which one must match */
    struct strv values;  /* globs for a flag's value, when that is a word of its own */
    bool absent;         /* written as !--flag: the command must not have it */
    bool any_operands;   /* written as **: any number of operands */
};

#define NO_MATCH SIZE_MAX

USE_TABLE(false_values);
USE_TABLE(git_needs_force);
USE_TABLE(git_forces);
enum {
    FORCE_SUBCOMMAND,
    FORCE_LETTER,
    FORCE_OPTION,
    FORCE_SHORTEST,
    FORCE_REFSPEC
};

static bool has_letter(const struct arg *arg, char letter)
{
    return arg->cluster && memchr(arg->text + 1, letter, arg->name_length - 1);
}

/* ---- Ways of forcing git. A set of them has bit N for row N of the table [git_forces]. ---- */

static unsigned arg_forces(const struct arg *arg, const char *subcommand)
{
    unsigned found = 0;
    TABLE_EACH (force, table_git_forces) {
        const char *const *cells = force->cells;
        bool named = *cells[FORCE_OPTION] && arg->name_length >= strlen(cells[FORCE_SHORTEST]) &&
                     strncmp(arg->text, cells[FORCE_OPTION], arg->name_length) == 0;
        bool refspec = *cells[FORCE_REFSPEC] && *arg->text == *cells[FORCE_REFSPEC] && arg->text[1];
        if ((named || refspec || has_letter(arg, *cells[FORCE_LETTER])) &&
            streq(cells[FORCE_SUBCOMMAND], subcommand))
            found |= 1U << (force - table_git_forces);
    }
    return found;
}

/* The subcommand, or "" if the invocation is not one of git's. */
static const char *git_subcommand(const struct invocation *invocation)
{
    for (size_t at = 0; at < invocation->count && streq(invocation->name, "git"); at++)
        if (invocation->args[at].type == ARG_OPERAND)
            return invocation->args[at].text;
    return "";
}

static unsigned invocation_forces(const struct invocation *invocation)
{
    const char *subcommand = git_subcommand(invocation);
    unsigned found = 0;
    for (size_t at = invocation->count; *subcommand && invocation->args[--at].text != subcommand;)
        found |= arg_forces(&invocation->args[at], subcommand);
    return found;
}

static unsigned word_forces(const char *word, const char *subcommand)
{
    struct arg_reader reader = {.tool = "git", .subcommand = subcommand};
    struct arg arg = args_read(&reader, word, NULL);
    return arg_forces(&arg, subcommand);
}

static unsigned terms_forces(const struct command_term *terms, size_t count, const char *subcommand)
{
    unsigned found = 0;
    for (const struct command_term *term = terms; term < terms + count; term++)
        for (size_t i = 0; i < term->choices.count && !term->absent; i++)
            found |= word_forces(term->choices.items[i], subcommand);
    return found;
}

/* Whether the command forces git in a way that the pattern does not spell out. `allow exec git
 * push` must not allow `git push --force`. */
static bool has_unnamed_force(const struct command_pattern *pattern,
                              const struct invocations *invocations)
{
    for (size_t i = 0; i < invocations->count; i++) {
        const char *subcommand = git_subcommand(&invocations->items[i]);
        unsigned forces = invocation_forces(&invocations->items[i]);
        if (!forces || (!pattern->flag_count && table_find(table_git_needs_force, subcommand)))
            continue;
        if (forces & ~(terms_forces(pattern->flags, pattern->flag_count, subcommand) |
                       terms_forces(pattern->operands, pattern->operand_count, subcommand)))
            return true;
    }
    return false;
}

/* ---- Parsing ---- */

/* Parse one term. Returns how many words it took, or 0 after an error. */
static size_t parse_term(struct command_pattern *out, struct arg_reader *reader,
                         const struct word *word, const struct word *next, struct err *e)
{
    bool absent = starts_with(word->pattern, "!-") && !reader->after_dashes;
    /* In -X|--method, the first alternative says whether a value follows. */
    OWNED char *first = xstrndup(word->text + absent, strcspn(word->text + absent, "|"));
    bool flag = starts_with(first, "-") && first[1] && !reader->after_dashes;
    struct arg arg = args_read(reader, flag ? first : word->text, next ? next->text : NULL);
    struct command_term *term = arg.type == ARG_FLAG ? &out->flags[out->flag_count++]
                                                     : &out->operands[out->operand_count++];
    term->absent = absent;
    term->any_operands = streq(word->pattern, "**");
    if (!glob_alternatives(word->pattern + absent, &term->choices, e))
        return 0;
    if (!arg.separate || !next || starts_with(next->pattern, "!-"))
        return 1;
    return glob_alternatives(next->pattern, &term->values, e) ? 2 : 0;
}

bool commands_parse(struct command_pattern *out, const struct word *words, size_t count,
                    const struct roots *roots, struct err *e)
{
    if (!*words->text)
        return err_set(e, 0, "the program's name is empty");
    if (strchr(words->text, '/') ? !paths_parse(&out->paths, words->pattern, roots, e)
                                 : !glob_alternatives(words->pattern, &out->names, e))
        return false;
    out->operands = xcalloc(count, sizeof *out->operands);
    out->flags = xcalloc(count, sizeof *out->flags);
    const char *slash = strrchr(words->text, '/');
    struct arg_reader reader = {.tool = out->names.count ? out->names.items[0] : slash + 1};
    for (size_t at = 1, taken = 0; at < count; at += taken) {
        taken = parse_term(out, &reader, &words[at], at + 1 < count ? &words[at + 1] : NULL, e);
        if (!taken)
            return false;
    }
    return true;
}

static void free_terms(struct command_term *terms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        strv_free(&terms[i].choices);
        strv_free(&terms[i].values);
    }
    free(terms);
}

void commands_free(struct command_pattern *pattern)
{
    strv_free(&pattern->names);
    paths_free(&pattern->paths);
    free_terms(pattern->operands, pattern->operand_count);
    free_terms(pattern->flags, pattern->flag_count);
}

/* ---- Matching ---- */

static bool is_named(const struct arg *arg, const char *name, size_t length)
{
    if (length == 2 && has_letter(arg, name[1]))
        return true;
    return arg->name_length == length && memcmp(arg->text, name, length) == 0;
}

/* The value of the flag `arg`: its own, or the next argument if that may be a value. Else NULL. */
static const char *value_of(const struct invocation *invocation, const struct arg *arg)
{
    if (arg->value)
        return arg->value;
    return arg + 1 < invocation->args + invocation->count && arg[1].doubtful ? arg[1].text : NULL;
}

static bool flag_matches(const struct command_term *term, const char *choice,
                         const struct invocation *invocation, const struct arg *arg)
{
    size_t length = strcspn(choice, "=");
    const char *value = value_of(invocation, arg);
    if (!is_named(arg, choice, length))
        return !term->values.count && glob_match_word(choice, arg->text);
    if (choice[length])
        return value && glob_match_word(choice + length + 1, value);
    if (term->values.count)
        return value && glob_match_any(&term->values, value);
    /* --dry-run=false is no dry run. */
    return !term->absent || !arg->value || !table_find(table_false_values, arg->value);
}

/* Whether `arg` negates the term: --no-dry-run takes back an earlier --dry-run, and also the -n
 * that the term lists with it. */
static bool cancels(const struct arg *arg, const struct command_term *term)
{
    for (size_t i = 0; i < term->choices.count && starts_with(arg->text, "--no-"); i++)
        if (starts_with(term->choices.items[i], "--") &&
            streq(term->choices.items[i] + 2, arg->text + strlen("--no-")))
            return true;
    return false;
}

static const struct arg *find_choice(const struct command_term *term, const char *choice,
                                     const struct invocation *invocation)
{
    const struct arg *found = NULL;
    for (const struct arg *arg = invocation->args; arg < invocation->args + invocation->count;
         arg++) {
        if (arg->type != ARG_FLAG)
            continue;
        if (flag_matches(term, choice, invocation, arg))
            found = arg;
        else if (cancels(arg, term))
            found = NULL;
    }
    return found;
}

/* -rf in a rule is also met by -fr and by -r -f. */
static bool has_all_letters(const struct invocation *invocation, const char *choice)
{
    if (choice[0] != '-' || strlen(choice) < 3)
        return false;
    for (const char *letter = choice + 1; *letter; letter++) {
        size_t at = 0;
        while (at < invocation->count && !has_letter(&invocation->args[at], *letter))
            at++;
        if (at == invocation->count)
            return false;
    }
    return true;
}

/* The first of the term's choices that the command has, or NULL. */
static const char *find_flag(const struct command_term *term, const struct invocation *invocation)
{
    for (size_t i = 0; i < term->choices.count; i++) {
        const char *choice = term->choices.items[i];
        if (find_choice(term, choice, invocation) ||
            (!term->values.count && has_all_letters(invocation, choice)))
            return choice;
    }
    return NULL;
}

/* How many arguments it takes to match all the pattern's operands, or NO_MATCH. Bit N of `states`
 * says that the first N operands can have been matched. There is no backtracking, so the cost is
 * operands times arguments whatever the pattern. */
static size_t match_operands(const struct command_pattern *pattern,
                             const struct invocation *invocation, bool allows)
{
    _Static_assert(WORDS_MAX <= 64, "one bit for each word");
    uint64_t states = 1;
    for (size_t at = 0; states; at++) {
        for (size_t i = 0; i < pattern->operand_count; i++)
            if (pattern->operands[i].any_operands)
                states |= (states >> i & 1) << (i + 1);
        if (states >> pattern->operand_count & 1)
            return at;
        if (at == invocation->count)
            break;
        const struct arg *arg = &invocation->args[at];
        if (arg->type == ARG_FLAG)
            continue;
        uint64_t next = arg->type == ARG_DASHES || (arg->doubtful && !allows) ? states : 0;
        for (size_t i = 0; i < pattern->operand_count; i++) {
            const struct command_term *term = &pattern->operands[i];
            if ((states >> i & 1) && glob_match_any(&term->choices, arg->text))
                next |= UINT64_C(1) << (i + !term->any_operands);
        }
        states = next;
    }
    return NO_MATCH;
}

static bool program_matches(const struct command_pattern *pattern,
                            const struct invocation *invocation, const struct roots *roots)
{
    if (pattern->names.count)
        return glob_match_any(&pattern->names, invocation->name);
    struct path_probe probe = paths_probe(invocation->path, roots);
    return invocation->path[0] == '/' && paths_match(&pattern->paths, &probe);
}

static bool arguments_match(const struct command_pattern *pattern,
                            const struct invocation *invocation, bool allows)
{
    if (match_operands(pattern, invocation, allows) == NO_MATCH)
        return false;
    for (size_t i = 0; i < pattern->flag_count; i++)
        if ((find_flag(&pattern->flags[i], invocation) != NULL) == pattern->flags[i].absent)
            return false;
    return true;
}

const struct invocation *commands_match(const struct command_pattern *pattern,
                                        const struct invocations *invocations,
                                        const struct roots *roots, bool allows)
{
    for (size_t i = invocations->count; i-- > 0;) {
        const struct invocation *invocation = &invocations->items[i];
        if (program_matches(pattern, invocation, roots) &&
            arguments_match(pattern, invocation, allows))
            return allows && has_unnamed_force(pattern, invocations) ? NULL : invocation;
    }
    return NULL;
}

/* ---- Keys for the index ---- */

static void add_choices(struct index_keys *keys, const struct strv *choices)
{
    for (size_t i = 0; i < choices->count; i++) {
        keys->incomplete |= strpbrk(choices->items[i], "*?\\") != NULL;
        index_keys_add(keys, choices->items[i], strlen(choices->items[i]));
    }
}

void commands_keys(const struct command_pattern *pattern, const struct index *index,
                   struct index_keys *keys)
{
    add_choices(keys, &pattern->names);
    paths_keys(&pattern->paths, keys);
    for (size_t i = 0; i < pattern->operand_count; i++) {
        struct index_keys other;
        index_keys_clear(&other);
        add_choices(&other, &pattern->operands[i].choices);
        if (index_count_sharing(index, &other) < index_count_sharing(index, keys))
            *keys = other;
    }
}

void commands_probe_keys(const struct invocations *invocations, const struct roots *roots,
                         struct index_keys *keys)
{
    for (const struct invocation *invocation = invocations->items;
         invocation < invocations->items + invocations->count; invocation++) {
        struct path_probe probe = paths_probe(invocation->path, roots);
        index_keys_add(keys, invocation->name, strlen(invocation->name));
        paths_probe_keys(&probe, keys);
        for (size_t i = 0; i < invocation->count && !keys->incomplete; i++)
            if (invocation->args[i].type != ARG_FLAG)
                index_keys_add(keys, invocation->args[i].text, strlen(invocation->args[i].text));
    }
}

/* ---- Describing a command, for a suggested rule ---- */

static void describe_arg(struct buf *out, const struct arg *arg)
{
    word_add_literal(out, arg->text);
    if (arg->separate)
        word_add_literal(out, arg->value);
}

/* Append the flags that the pattern matched, and then each way of forcing git that the command
 * uses. */
static void describe_flags(struct buf *out, const struct command_pattern *pattern,
                           const struct invocation *invocation)
{
    const char *subcommand = git_subcommand(invocation);
    unsigned unnamed = invocation_forces(invocation);
    for (size_t i = 0; i < pattern->flag_count; i++) {
        const struct command_term *term = &pattern->flags[i];
        const char *choice = find_flag(term, invocation);
        const struct arg *arg = choice ? find_choice(term, choice, invocation) : NULL;
        if (arg && (term->values.count || glob_has_wildcard(choice)))
            describe_arg(out, arg);
        else if (choice && !(arg && (unnamed & word_forces(choice, subcommand))))
            word_add_pattern(out, choice);
    }
    for (const struct arg *arg = invocation->args;
         unnamed && arg < invocation->args + invocation->count; arg++) {
        unsigned forces = arg->type == ARG_FLAG ? arg_forces(arg, subcommand) & unnamed : 0;
        unnamed &= ~forces;
        for (size_t i = 0; forces >> i; i++) {
            if (!(forces >> i & 1))
                continue;
            if (arg->cluster)
                buf_printf(out, " -%s", table_git_forces[i].cells[FORCE_LETTER]);
            else
                buf_printf(out, " %.*s", (int)arg->name_length, arg->text);
        }
    }
}

void commands_describe(struct buf *out, const struct command_pattern *pattern,
                       const struct invocation *invocation)
{
    word_add_literal(out, invocation->name);
    if (!pattern) {
        for (size_t i = 0; i < invocation->count; i++)
            describe_arg(out, &invocation->args[i]);
        return;
    }
    size_t end = match_operands(pattern, invocation, false);
    const char *subcommand = git_subcommand(invocation);
    for (size_t i = 0; i < invocation->count; i++)
        if (invocation->args[i].type == ARG_OPERAND &&
            (!end || arg_forces(&invocation->args[i], subcommand)))
            end = i < end ? end : i + 1;

    size_t at = 0;
    for (; at < end && at < invocation->count && invocation->args[at].type != ARG_DASHES; at++)
        if (invocation->args[at].type == ARG_OPERAND)
            describe_arg(out, &invocation->args[at]);
    describe_flags(out, pattern, invocation);
    for (; at < end && at < invocation->count; at++)
        describe_arg(out, &invocation->args[at]);
}

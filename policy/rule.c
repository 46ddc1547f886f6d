/* policy/rule.c - parse the pattern and the clauses of one rule, and write its canonical text. */
#include "policy/rule.h"

#include "policy/pattern/glob.h"

/* Parse the word after `clause`, which is "by" or "ancestor". */
static bool parse_programs(struct rule *rule, const char *clause, const struct word *word,
                           struct buf *text, struct err *e)
{
    struct strv *programs = streq(clause, "by") ? &rule->by : &rule->ancestor;
    if (programs->count)
        return err_set(e, 0, "%s is given twice: write a|b for either program", clause);
    if (!*word->text || strchr(word->text, '/'))
        return err_set(e, 0, "'%.80s' is not a program's name: leave out its folder", word->text);
    word_add_pattern(text, word->pattern);
    return glob_alternatives(word->pattern, programs, e);
}

static bool parse_if(struct rule *rule, const struct word *word, struct buf *text, struct err *e)
{
    bool any_kind = streq(word->text, "tightened");
    if (rule->kind == KIND_CONNECT && !any_kind)
        return err_set(e, 0, "'if' tests a file, so %s rules cannot have it",
                       kind_name(rule->kind));
    if (strchr(word->text, '|'))
        return err_set(e, 0, "'if' takes no alternatives: write one rule for each");
    const struct condition *condition = WORD_LOOKUP(word->text, "condition", condition_words, e);
    if (!condition)
        return false;
    enum kind only = condition->fact == FACT_FORCED ? KIND_PUSH : KIND_REQUEST;
    if (condition->fact >= FACT_FORCED && rule->kind != only && !any_kind)
        return err_set(e, 0, "only %s rules can have 'if %s'", kind_name(only), condition->name);
    if (condition->fact < FACT_FORCED && rule->kind >= KIND_EXEC &&
        !(rule->kind == KIND_EXEC && (condition->fact & FACTS_OF_COMMANDS)))
        return err_set(e, 0, "'if %s' tests a file, so %s rules cannot have it", condition->name,
                       kind_name(rule->kind));
    unsigned wanted = condition->holds ? condition->fact : 0;
    if (rule->tested & condition->fact & (rule->wanted ^ wanted))
        return err_set(e, 0, "no file is both saved and unsaved");
    rule->tested |= condition->fact;
    rule->wanted |= wanted;
    buf_printf(text, " %s", condition->name);
    return true;
}

static bool begins_clause(const struct word *word)
{
    return word_is(word, "by") || word_is(word, "ancestor") || word_is(word, "if");
}

/* `by` and `ancestor` take one word each, and `if` takes every word up to the next clause. */
static bool parse_clauses(struct rule *rule, const struct word *at, const struct word *end,
                          struct buf *text, struct err *e)
{
    static const char *const clauses[] = {"by", "ancestor", "if"};
    while (at < end) {
        const char *const *clause = WORD_LOOKUP(at->text, "word", clauses, e);
        if (!clause)
            return err_wrap(e, "a rule has one pattern, in quotes if it holds a space");
        if (rule->kind > KIND_CONNECT && !streq(*clause, "if"))
            return err_set(e, 0, "%s rules hold for every program, so they take no '%s'",
                           kind_name(rule->kind), *clause);
        if (++at == end)
            return err_set(e, 0, "'%s' needs a word after it", *clause);
        buf_printf(text, " %s", *clause);
        bool is_if = streq(*clause, "if");
        do {
            if (is_if ? !parse_if(rule, at, text, e) : !parse_programs(rule, *clause, at, text, e))
                return false;
        } while (++at < end && is_if && !begins_clause(at));
    }
    return true;
}

static bool parse_pattern(struct rule *rule, const struct word *words, size_t count,
                          const struct roots *roots, struct err *e)
{
    if (rule->kind == KIND_EXEC)
        return commands_parse(&rule->command, words, count, roots, e);
    if (rule->kind == KIND_CONNECT)
        return hosts_parse(&rule->host, words->text, e);
    if (rule->kind > KIND_CONNECT)
        return service_pattern_parse(&rule->service, rule->kind, words, count, e);
    return paths_parse(&rule->paths, words->pattern, roots, e);
}

bool rule_parse(struct rule *rule, const struct word *words, size_t count,
                const struct roots *roots, struct err *e)
{
    if (count == 0 || begins_clause(words))
        return err_set(e, 0, "the pattern is missing after '%s'", kind_name(rule->kind));
    size_t length = 1, most = rule->kind == KIND_EXEC ? count : 1;
    most += rule->kind == KIND_PUSH || rule->kind == KIND_REQUEST;
    while (length < most && length < count && !begins_clause(&words[length]))
        length++;
    OWNED_BUF text = {0};
    buf_printf(&text, "%s %s", verdict_names[rule->verdict], kind_name(rule->kind));
    for (size_t i = 0; i < length; i++)
        word_add_pattern(&text, words[i].pattern);
    if (!parse_pattern(rule, words, length, roots, e) ||
        !parse_clauses(rule, words + length, words + count, &text, e))
        return false;
    if (rule->kind == KIND_PUSH && rule->verdict == VERDICT_ALLOW)
        rule->tested |= FACT_FORCED; /* so only `if forced` allows a forced push */
    rule->text = buf_take(&text);
    return true;
}

void rule_free(struct rule *rule)
{
    paths_free(&rule->paths);
    commands_free(&rule->command);
    free(rule->host.name);
    service_pattern_free(&rule->service);
    strv_free(&rule->by);
    strv_free(&rule->ancestor);
    free(rule->text);
    free(rule->origin);
    free(rule->hint);
    free(rule);
}

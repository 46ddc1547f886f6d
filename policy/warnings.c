/* policy/warnings.c - warn about rules that are valid, but cannot mean what their writer meant. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "policy/policy.h"
#include "policy/rule.h"
#include "util/path.h"

#define WARNINGS_MAX 20
/* How many later rules each rule is compared with. The limit keeps a huge file quick. */
#define LOOK_AHEAD 256

void policy_warn(struct policy *policy, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (policy->warnings.count < WARNINGS_MAX && !strv_has(&policy->warnings, text))
        strv_add(&policy->warnings, text);
}

static const char *condition_warning(const struct rule *rule)
{
    static const struct {
        unsigned one, others;
        const char *warning;
    } clashes[] = {
        {FACT_FOLDER, FACT_EXECUTABLE,
         "this never matches: only a regular file counts as executable"},
        {FACT_FOLDER, FACT_BACKUP, "this never matches: a folder is no backup"},
        {FACT_NEW, FACT_EXECUTABLE | FACT_OWN | FACT_YOUNG | FACT_BACKUP,
         "this never matches: a new file does not exist yet"},
        {FACT_UNVERSIONED, FACT_IGNORED, "this never matches: only a repository ignores files"},
    };
    if ((rule->wanted & FACT_NEW) && rule->kind != KIND_WRITE)
        return "this never matches: only a write can be to a new file";
    for (size_t i = 0; i < COUNT(clashes); i++)
        if ((rule->wanted & clashes[i].one) && (rule->wanted & clashes[i].others))
            return clashes[i].warning;
    return NULL;
}

static bool holds_command_line(const struct strv *programs)
{
    for (size_t i = 0; i < programs->count; i++)
        if (strchr(programs->items[i], ' ') && !starts_with(programs->items[i], "git "))
            return true;
    return false;
}

static const char *command_warning(const struct word *words, size_t count)
{
    if (strchr(words->text, ' ') && !strchr(words->text, '/'))
        return "the quotes make the whole command one program's name: leave them out";
    if (words->text[0] == '-')
        return "this never matches: the program's name comes before its flags";
    for (size_t i = 1; i < count; i++) {
        if (word_is_shell_syntax(&words[i]))
            return "this never matches: a rule sees one command, not a shell's |, && or >";
        for (size_t j = 1; j < count && starts_with(words[i].pattern, "!-"); j++)
            if (streq(words[i].pattern + 1, words[j].pattern))
                return "this never matches: it wants a flag both present and absent";
    }
    return NULL;
}

static const char *path_warning(const struct word *word)
{
    if (word->quoted && strstr(word->pattern, "\\*"))
        return "a star in single quotes is a plain character: use double quotes for a wildcard, "
               "or \\* for the character";
    if (!word->quoted && word->text[0] == '$')
        return "variables are not expanded: write the path out";
    const char *bracket = word->quoted ? NULL : strchr(word->text, '[');
    if (bracket && strchr(bracket, ']'))
        return "square brackets are plain characters: write {a,b} for a choice, or quote the path";
    if (word->pattern[0] == '!')
        return "! does not negate a path: follow the wide rule with one for the exception";
    return NULL;
}

const char *rule_warning(const struct rule *rule, const struct word *words, size_t count)
{
    if (holds_command_line(&rule->by) || holds_command_line(&rule->ancestor))
        return "this never matches: of all programs, only git goes by its subcommand too";
    if (rule->kind == KIND_EXEC)
        return command_warning(words, count);
    const char *warning = rule->paths.count ? path_warning(words) : NULL;
    return warning ? warning : condition_warning(rule);
}

/* A rule's text after its verdict and kind. */
static const char *body(const struct rule *rule)
{
    return strchr(strchr(rule->text, ' ') + 1, ' ') + 1;
}

/* Whether `later` plainly matches all that `rule` does, with another verdict. */
static bool overrides(const struct rule *later, const struct rule *rule)
{
    if (later->verdict == rule->verdict)
        return false;
    /* An allow rule does not match a forced push or a local address, so it overrides no exec or
     * connect rule entirely. */
    if (!rule->paths.count && later->verdict == VERDICT_ALLOW)
        return false;
    const char *everything = rule->paths.count ? "**" : rule->kind == KIND_CONNECT ? "*:*" : "*";
    return streq(body(later), body(rule)) || streq(body(later), everything);
}

/* Overriding another file or flag is what layers are for, so only the same file counts. */
static void warn_if_overridden(struct policy *policy, const struct rule_list *list, size_t at)
{
    const struct rule *rule = list->items[at];
    size_t file = (size_t)(strrchr(rule->origin, ':') - rule->origin) + 1;
    for (size_t i = at + 1; i < list->count && i <= at + LOOK_AHEAD; i++) {
        const struct rule *later = list->items[i];
        if (strncmp(later->origin, rule->origin, file) == 0 &&
            !streq(later->origin, rule->origin) && overrides(later, rule)) {
            policy_warn(policy,
                        "%s: this never decides: the last matching rule wins, and line %s "
                        "matches all that it does",
                        rule->origin, later->origin + file);
            return;
        }
    }
}

/* A pattern that mentions .git is spared: a linked worktree's git folders can be written too, and
 * may lie anywhere. */
static void warn_if_unreachable(struct policy *policy, const struct rule *rule)
{
    const struct strv *trees = &policy->settings.rw;
    bool reaches =
        paths_may_reach(&rule->paths, policy->roots.workspace) || strstr(rule->text, ".git");
    for (size_t i = 0; i < trees->count && !reaches; i++)
        reaches = paths_may_reach(&rule->paths, trees->items[i]);
    if (!reaches)
        policy_warn(policy,
                    "%s: this never matches: the path is outside the workspace and every "
                    "rw tree (a first / means the root folder)",
                    rule->origin);
}

/* A later `allow ... if folder` shows that the rule is meant for other things of that name. */
static bool excepts_folder(const struct rule_list *list, size_t at, struct path_probe *folder)
{
    for (size_t i = at + 1; i < list->count && i <= at + LOOK_AHEAD; i++) {
        const struct rule *later = list->items[i];
        if (later->verdict == VERDICT_ALLOW && (later->wanted & FACT_FOLDER) &&
            paths_match(&later->paths, folder))
            return true;
    }
    return false;
}

/* Whoever writes `deny delete out` means what is in that folder. */
static void warn_if_only_folder(struct policy *policy, const struct rule_list *list, size_t at)
{
    const struct rule *rule = list->items[at];
    OWNED_STRV paths = {0};
    paths_list_plain(&rule->paths, &policy->roots, &paths);
    for (size_t i = 0; i < paths.count; i++) {
        struct stat st;
        OWNED char *inner = path_join(paths.items[i], "file");
        struct path_probe folder = paths_probe(paths.items[i], &policy->roots),
                          file = paths_probe(inner, &policy->roots);
        if (paths_match(&rule->paths, &folder) && !paths_match(&rule->paths, &file) &&
            stat(paths.items[i], &st) == 0 && S_ISDIR(st.st_mode) &&
            !excepts_folder(list, at, &folder))
            policy_warn(policy, "%s: this guards the folder's name, and nothing in it: write %s/",
                        rule->origin, folder.relative ? folder.relative : folder.absolute);
    }
}

void policy_review(struct policy *policy)
{
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t layer = LAYER_USER; layer <= LAYER_COMMAND_LINE; layer++) {
            const struct rule_list *list = &policy->rules[kind][layer];
            for (size_t i = 0; i < list->count; i++) {
                warn_if_overridden(policy, list, i);
                if (list->items[i]->verdict != VERDICT_ALLOW)
                    warn_if_only_folder(policy, list, i);
                /* The user's file serves other workspaces too, so its paths may lie elsewhere. */
                if (layer != LAYER_USER && list->items[i]->paths.count)
                    warn_if_unreachable(policy, list->items[i]);
            }
        }
    }
}

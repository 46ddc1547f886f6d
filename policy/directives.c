#include "policy/directives.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <strings.h>
#include <unistd.h>

#include "policy/pattern/glob.h"
#include "policy/rule.h"
#include "util/path.h"
#include "util/text.h"

#define CHOICES_MAX 200000 /* patterns in one text, once braces are expanded */

struct directive {
    const char *name;
    const char *usage;
    size_t min, max; /* how many words may follow the name */
    bool (*parse)(struct parser *, struct word *words, struct err *);
    enum verdict verdict;   /* of a rule */
    enum profile_kind item; /* of a profile's directive */
};

/* Record a line for `agentsup policy` to print. The policy becomes the owner of the line's text. */
static void keep_line(const struct parser *parser, struct policy_line line)
{
    struct policy *policy = parser->policy;
    OWNED char *origin = xasprintf("%s:%zu", parser->origin, parser->line);
    line.layer = parser->layer;
    line.origin = text_escaped(origin);
    if (policy->line_count == policy->line_cap) {
        policy->line_cap = policy->line_cap * 2 + 8;
        policy->lines = xreallocarray(policy->lines, policy->line_cap, sizeof line);
    }
    policy->lines[policy->line_count++] = line;
}

static bool add_rule(struct parser *parser, enum kind kind, const struct word *words, size_t count,
                     struct err *e)
{
    struct rule *rule = xcalloc(1, sizeof *rule);
    *rule =
        (struct rule){.verdict = parser->directive->verdict, .kind = kind, .layer = parser->layer};
    rule->only_tightens = parser->only_denials && rule->verdict == VERDICT_ASK;
    if (!rule_parse(rule, words, count, &parser->policy->roots, e)) {
        rule_free(rule);
        return false;
    }
    rule->origin = xasprintf("%s:%zu", parser->origin, parser->line);
    const char *warning = parser->layer == LAYER_BUILTIN ? NULL : rule_warning(rule, words, count);
    if (warning)
        policy_warn(parser->policy, "%s: %s", rule->origin, warning);
    keep_line(parser, (struct policy_line){xstrdup(rule->text), .rule = rule, .kind = kind});
    parser->choices += rule->paths.count ? rule->paths.count : 1;
    policy_append(parser->policy, rule);
    return parser->choices <= CHOICES_MAX ||
           err_set(e, 0, "more than %d patterns in one file", CHOICES_MAX);
}

static bool parse_rule(struct parser *parser, struct word *words, struct err *e)
{
    enum kind kind = 0;
    return policy_parse_kind(words->text, &kind, e) &&
           add_rule(parser, kind, words + 1, parser->word_count - 1, e);
}

static bool parse_scratch(struct parser *parser, struct word *words, struct err *e)
{
    return add_rule(parser, KIND_DELETE, words, parser->word_count, e) &&
           add_rule(parser, KIND_OVERWRITE, words, parser->word_count, e);
}

static bool parse_grace(struct parser *parser, struct word *words, struct err *e)
{
    static const struct {
        const char *name;
        int64_t ms;
    } units[] = {{"ms", 1}, {"s", 1000}, {"m", 60000}, {"h", 3600000}, {"d", 86400000}};
    size_t digits = strspn(words->text, DIGITS);
    for (size_t i = 0; i < COUNT(units) && digits > 0 && digits <= 9; i++) {
        if (streq(words->text, "0") || strcasecmp(words->text + digits, units[i].name) == 0) {
            parser->policy->settings.grace_ms = strtol(words->text, NULL, 10) * units[i].ms;
            return true;
        }
    }
    return err_set(e, 0, "bad time '%.40s': write grace %s", words->text, parser->directive->usage);
}

/* Parse a number, which may end in K, M, G or T for powers of 1024, and then in B or iB. Returns 0
 * for anything else. */
static uint64_t parse_amount(const char *text)
{
    static const char units[] = "KMGT";
    size_t digits = strspn(text, DIGITS);
    uint64_t number = digits <= 7 ? strtoull(text, NULL, 10) : 0;
    const char *unit = strchr(units, toupper((unsigned char)text[digits]));
    if (!text[digits] || !digits)
        return digits ? number : 0;
    const char *tail = text + digits + 1;
    bool known = unit && (!*tail || strcasecmp(tail, "B") == 0 || strcasecmp(tail, "iB") == 0);
    return known ? number << (10 * (unit - units + 1)) : 0;
}

static bool parse_limit(struct parser *parser, struct word *words, struct err *e)
{
    static const struct limit {
        const char *name;
        size_t member;
        uint64_t min, max;
        const char *range;
    } limits[] = {
        {"processes", offsetof(struct settings, processes), 16, 4000000, "from 16 to 4000000"},
        {"undo", offsetof(struct settings, undo_bytes), 1 << 20, 1ULL << 44, "from 1M to 16T"},
        {"temp", offsetof(struct settings, temp_bytes), 1 << 20, 1ULL << 44, "from 1M to 16T"},
    };
    const struct limit *limit = WORD_LOOKUP(words->text, "limit", limits, e);
    if (!limit)
        return false;
    uint64_t amount = parse_amount(words[1].text);
    if (amount < limit->min || amount > limit->max)
        return err_set(e, 0, "bad amount '%.40s': limit %s takes one %s", words[1].text,
                       limit->name, limit->range);
    memcpy((char *)&parser->policy->settings + limit->member, &amount, sizeof amount);
    return true;
}

/* The key that C-q, Ctrl-Q, ctrl+q or ^Q names, if every terminal can send it with Ctrl; else 0. */
static char control_key(const char *text)
{
    static const char *const leads[] = {"C-", "Ctrl-", "Ctrl+", "^"};
    for (size_t i = 0; i < COUNT(leads); i++) {
        if (strncasecmp(text, leads[i], strlen(leads[i])) != 0)
            continue;
        const char *name = text + strlen(leads[i]);
        if (strcasecmp(name, "Space") == 0)
            return ' ';
        char key = (char)tolower((unsigned char)*name);
        if (strlen(name) == 1 && ((key >= 'a' && key <= 'z') || strchr("[\\]^_", key)))
            return key;
    }
    return 0;
}

static bool parse_prefix(struct parser *parser, struct word *words, struct err *e)
{
    static const struct {
        char key;
        const char *use;
    } taken[] = {{'c', "interrupts"}, {'d', "ends input"}, {'z', "suspends"}, {'h', "is Backspace"},
                 {'i', "is Tab"},     {'j', "is Enter"},   {'m', "is Enter"}, {'[', "is Escape"}};
    char key = control_key(words->text);
    if (!key)
        return err_set(e, 0, "bad prefix '%.20s': write C- and a letter, Space or one of \\ ] ^ _",
                       words->text);
    for (size_t i = 0; i < COUNT(taken); i++)
        if (taken[i].key == key)
            return err_set(e, 0, "%s cannot be the prefix, because it %s: try C-q", words->text,
                           taken[i].use);
    parser->policy->settings.prefix = key;
    return true;
}

static bool parse_clipboard(struct parser *parser, struct word *words, struct err *e)
{
    const char *const *name = word_lookup(words->text, "answer", verdict_names, VERDICT_DENY + 1,
                                          sizeof *verdict_names, e);
    if (name)
        parser->policy->settings.clipboard = (enum verdict)(name - verdict_names);
    return name;
}

static bool parse_standins(struct parser *parser, struct word *words, struct err *e)
{
    OWNED char *text = xstrdup(words->text);
    char *length = text, *end = NULL;
    struct in_addr address;
    strsep(&length, "/");
    long bits = length && isdigit((unsigned char)*length) ? strtol(length, &end, 10) : 0;
    if (bits < 8 || bits > 16 || *end || inet_pton(AF_INET, text, &address) != 1)
        return err_set(
            e, 0, "bad range '%.40s': write an IPv4 range from /8 to /16, such as 100.64.0.0/16",
            words->text);
    uint32_t mask = UINT32_MAX << (32 - bits), first = ntohl(address.s_addr) & mask;
    uint32_t top = first >> 24, link_local = 0xa9fe0000;
    if (top == 0 || top == IN_LOOPBACKNET || top >= 224 || (link_local & mask) == first)
        return err_set(
            e, 0,
            "%.40s holds loopback, link-local, multicast or reserved addresses: try 100.64.0.0/16",
            words->text);
    parser->policy->settings.standin_first = first;
    parser->policy->settings.standin_mask = mask;
    return true;
}

static bool parse_publish(struct parser *parser, struct word *words, struct err *e)
{
    size_t digits = strspn(words->text, DIGITS);
    unsigned long port = words->text[digits] ? 0 : strtoul(words->text, NULL, 10);
    if (port < 1 || port > UINT16_MAX)
        return err_set(e, 0, "bad port '%.40s': publish takes one number from 1 to 65535",
                       words->text);
    strv_add(&parser->policy->settings.publish, words->text);
    return true;
}

/* An ro or rw line. */
static bool parse_path(struct parser *parser, struct word *words, struct err *e)
{
    struct settings *settings = &parser->policy->settings;
    if (!words->quoted && strchr(words->text, '*') && !strstr(words->pattern, "\\*"))
        return err_set(e, 0, "%s takes a file or a folder, not a pattern", parser->directive->name);
    if (!paths_resolve_word(words, &parser->policy->roots, e))
        return false;
    strv_add(streq(parser->directive->name, "rw") ? &settings->rw : &settings->ro, words->text);
    return true;
}

/* A file that is not trusted may hide only what lies in the workspace. */
static bool parse_hide(struct parser *parser, struct word *words, struct err *e)
{
    const struct roots *roots = &parser->policy->roots;
    OWNED char *workspace = glob_escape(roots->workspace);
    OWNED char *home = roots->home ? glob_escape(roots->home) : NULL;
    struct settings *settings = &parser->policy->settings;
    struct strv *list = parser->only_denials ? &settings->hide_untrusted : &settings->hide;
    for (const struct word *word = words; word < words + parser->word_count; word++) {
        size_t before = list->count;
        OWNED_STRV choices = {0};
        if (!glob_alternatives(word->pattern, &choices, e))
            return false;
        for (size_t i = 0; i < choices.count; i++) {
            OWNED char *pattern =
                paths_resolve(choices.items[i], &(struct roots){workspace, home}, e);
            if (!pattern)
                return false;
            if (!parser->only_denials || path_below(pattern, workspace))
                strv_add(list, pattern);
            for (const char *at = pattern; (at = strstr(at, "**")); at++)
                if (at[-1] != '/' || (at[2] && at[2] != '/'))
                    return err_set(e, 0, "in hide, ** stands alone between slashes: **/*.pem");
        }
        if (list->count == before)
            continue;
        OWNED_BUF line = {0};
        buf_puts(&line, "hide");
        word_add_pattern(&line, word->pattern);
        keep_line(parser, (struct policy_line){.text = buf_take(&line)});
    }
    return true;
}

static bool parse_bring(struct parser *parser, struct word *words, struct err *e)
{
    for (const struct word *word = words; word < words + parser->word_count; word++) {
        OWNED char *parts = xasprintf("/%s/", word->text);
        if (strchr("/~$", *word->text) || strstr(parts, "/../") || strstr(word->pattern, "**"))
            return err_set(e, 0,
                           "bring takes paths within the project, with no .. or **, not '%.80s': "
                           "write bring .env */.env",
                           word->text);
        if (!glob_alternatives(word->pattern, &parser->policy->settings.bring, e))
            return false;
        OWNED_BUF line = {0};
        buf_puts(&line, "bring");
        word_add_pattern(&line, word->pattern);
        keep_line(parser, (struct policy_line){.text = buf_take(&line)});
    }
    return true;
}

static bool parse_env(struct parser *parser, struct word *words, struct err *e)
{
    OWNED char *name = xstrndup(words->text, strcspn(words->text, "="));
    if (!word_is_variable(name))
        return err_set(e, 0, "'%s' is no variable name: use letters, digits and _", name);
    strv_add(&parser->policy->settings.env, words->text);
    secret_remove(&parser->policy->settings.secrets, name, true);
    return true;
}

static bool parse_secret(struct parser *parser, struct word *words, struct err *e)
{
    return secret_parse(&parser->policy->settings.secrets, parser->layer == LAYER_PROFILE, words,
                        parser->word_count, &parser->policy->roots, e);
}

static bool parse_profile(struct parser *parser, struct word *words, struct err *e)
{
    struct settings *settings = &parser->policy->settings;
    if (!profile_parse(&settings->profile, parser->directive->item, words, parser->word_count,
                       &parser->policy->roots, e))
        return false;
    const struct profile_item *item = &settings->profile.items[settings->profile.count - 1];
    if (item->kind == PROFILE_STATE && item->extra)
        strv_add_owned(&settings->env, xasprintf("%s=%s", item->extra, item->subject));
    if (item->kind == PROFILE_ENDPOINT && item->subject[0] != '/')
        strv_add(&settings->env, item->subject);
    return true;
}

static bool parse_notify(struct parser *parser, struct word *words, struct err *e)
{
    struct strv *command = &parser->policy->settings.notify;
    strv_free(command); /* a later line replaces an earlier one */
    return paths_resolve_command(command, "notify", words, parser->word_count,
                                 &parser->policy->roots, e);
}

/* A hint is matched as a rule that asks would be. */
static bool parse_hint(struct parser *parser, struct word *words, struct err *e)
{
    struct rule *rule = xcalloc(1, sizeof *rule);
    *rule = (struct rule){.verdict = VERDICT_ASK, .kind = KIND_EXEC, .hint = xstrdup(words->text)};
    if (!rule_parse(rule, words + 1, parser->word_count - 1, &parser->policy->roots, e)) {
        rule_free(rule);
        return false;
    }
    policy_append(parser->policy, rule);
    return !rule->tested || err_set(e, 0, "a hint takes no 'if'");
}

static bool add_words(struct parser *parser, struct word *words, size_t word_count, struct err *e);

/* The rest of the line counts only if the host has the path, or has set the variable to something
 * other than 0 or false. */
static bool parse_when(struct parser *parser, struct word *words, struct err *e)
{
    bool is_path = *words->text && strchr("~/", *words->text);
    if (!is_path && !word_is_variable(words->text))
        return err_set(e, 0, "'%.80s' is no variable name, ~/PATH or /PATH", words->text);
    if (is_path && !paths_resolve_word(words, &parser->policy->roots, e))
        return false;
    const char *value = getenv(words->text);
    struct parser inner = *parser;
    bool holds = is_path ? access(words->text, F_OK) == 0
                         : value && *value && !streq(value, "0") && !streq(value, "false");
    if (!holds) /* it is checked all the same */
        inner.policy = policy_new(parser->policy->roots.workspace, parser->policy->roots.home);
    bool valid = add_words(&inner, words + 1, parser->word_count - 1, e);
    parser->choices = inner.choices;
    if (!holds)
        policy_free(inner.policy);
    return valid;
}

#define CLAUSES "[by PROGRAM] [ancestor PROGRAM] [if CONDITION...]"

static const struct directive directives[] = {
    {"allow", "KIND PATTERN " CLAUSES, 1, WORDS_MAX, parse_rule, .verdict = VERDICT_ALLOW},
    {"ask", "KIND PATTERN " CLAUSES, 1, WORDS_MAX, parse_rule, .verdict = VERDICT_ASK},
    {"deny", "KIND PATTERN " CLAUSES, 1, WORDS_MAX, parse_rule, .verdict = VERDICT_DENY},
    {"scratch", "PATTERN " CLAUSES, 1, WORDS_MAX, parse_scratch, .verdict = VERDICT_ALLOW},
    {"grace", "TIME, such as 30s, 10m or 2h", 1, 1, .parse = parse_grace},
    {"limit", "processes COUNT, or limit temp|undo SIZE", 2, 2, .parse = parse_limit},
    {"ro", "PATH", 1, 1, .parse = parse_path},
    {"rw", "PATH", 1, 1, .parse = parse_path},
    {"hide", "PATTERN...", 1, WORDS_MAX, .parse = parse_hide},
    {"bring", "PATTERN...", 1, WORDS_MAX, .parse = parse_bring},
    {"env", "NAME[=VALUE]", 1, 1, .parse = parse_env},
    {"secret", "NAME from env|file PATH|command CMD... [for URL via VAR [header H]]", 3, WORDS_MAX,
     .parse = parse_secret},
    {"state", "~/FOLDER [as VARIABLE]", 1, 3, parse_profile, .item = PROFILE_STATE},
    {"seed", "~/PATH [into ~/FOLDER] [masked] [without MEMBER...]", 1, WORDS_MAX, parse_profile,
     .item = PROFILE_SEED},
    {"follow",
     "PATH [into ~/FOLDER] [as VARIABLE] [masked] [required] [about-project] [like PATH] [only "
     "NAME...] [without NAME... | lacking NAME...]",
     1, WORDS_MAX, parse_profile, .item = PROFILE_FOLLOW},
    {"expect", "PATH NAME WORD TEXT", 4, 4, parse_profile, .item = PROFILE_EXPECT},
    {"default", "PATH SETTINGS", 2, 2, parse_profile, .item = PROFILE_DEFAULT},
    {"temp", "~/FOLDER", 1, 1, parse_profile, .item = PROFILE_TEMP},
    {"endpoint", "VARIABLE|~/FILE", 1, 1, parse_profile, .item = PROFILE_ENDPOINT},
    {"args", "PROGRAM ARG... [unless FLAG...]", 2, WORDS_MAX, parse_profile, .item = PROFILE_ARGS},
    {"note", "TEXT", 1, WORDS_MAX, parse_profile, .item = PROFILE_NOTE},
    {"notice", "TEXT", 1, WORDS_MAX, parse_profile, .item = PROFILE_NOTICE},
    {"refuse", "TEXT", 1, WORDS_MAX, parse_profile, .item = PROFILE_REFUSE},
    {"resume", "ARG...", 1, WORDS_MAX, parse_profile, .item = PROFILE_RESUME},
    {"hint", "TEXT COMMAND-PATTERN", 2, WORDS_MAX, .parse = parse_hint},
    {"when", "VARIABLE|PATH DIRECTIVE...", 2, WORDS_MAX, .parse = parse_when},
    {"publish", "PORT", 1, 1, .parse = parse_publish},
    {"standins", "RANGE, such as 100.64.0.0/16", 1, 1, .parse = parse_standins},
    {"prefix", "KEY, such as C-q", 1, 1, .parse = parse_prefix},
    {"clipboard", "ask|allow|deny", 1, 1, .parse = parse_clipboard},
    {"notify", "COMMAND [ARG...]", 1, WORDS_MAX, .parse = parse_notify},
};

static bool add_words(struct parser *parser, struct word *words, size_t word_count, struct err *e)
{
    const struct directive *directive = WORD_LOOKUP(words->text, "directive", directives, e);
    if (!directive)
        return false;
    size_t count = word_count - 1;
    if (count < directive->min || count > directive->max)
        return err_set(e, 0, "too %s words: write %s %s",
                       count < directive->min ? "few" : "many (quote one that holds a space)",
                       directive->name, directive->usage);
    /* From a file that is not trusted, only lines that take something away from the agent count. */
    if (parser->only_denials && directive->verdict == VERDICT_ALLOW &&
        directive->parse != parse_hide && directive->parse != parse_when)
        return true;
    parser->directive = directive;
    parser->word_count = count;
    size_t lines_before = parser->policy->line_count;
    if (!directive->parse(parser, words + 1, e))
        return false;
    /* A rule or a hide pattern records its own line. Any other directive is recorded as its words,
     * in which parsing has made the paths absolute. */
    if (parser->only_denials || parser->policy->line_count > lines_before ||
        directive->parse == parse_when)
        return true;
    OWNED_BUF text = {0};
    buf_puts(&text, directive->name);
    for (size_t i = 1; i < word_count; i++) {
        buf_putc(&text, ' ');
        word_add_quoted(&text, words[i].text);
    }
    keep_line(parser, (struct policy_line){.text = buf_take(&text)});
    return true;
}

bool directive_add(struct parser *parser, struct words *words, struct err *e)
{
    return add_words(parser, words->items, words->count, e);
}

/* policy/policy.c - make, fill and free a policy. */
#include "policy/policy.h"
#include "policy/rule.h"
#include "policy/texts.h"
#include "util/path.h"

#define DEFAULT_PROCESSES 4096
#define DEFAULT_UNDO_BYTES (2ULL << 30)
#define DEFAULT_GRACE_MS (INT64_C(10) * 60 * 1000)

struct policy *policy_new(const char *workspace, const char *home)
{
    struct policy *policy = xcalloc(1, sizeof *policy);
    policy->roots.workspace = path_clean("/", workspace);
    policy->roots.home = home ? path_clean("/", home) : NULL;
    policy->settings.clipboard = VERDICT_ASK;
    policy->settings.grace_ms = DEFAULT_GRACE_MS;
    policy->settings.processes = DEFAULT_PROCESSES;
    policy->settings.undo_bytes = DEFAULT_UNDO_BYTES;
    return policy;
}

static void list_free(struct rule_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        rule_free(list->items[i]);
    free(list->items);
    index_free(&list->index);
}

void policy_free(struct policy *policy)
{
    if (!policy)
        return;
    for (size_t kind = 0; kind < KIND_COUNT; kind++) {
        for (size_t layer = 0; layer < LAYER_COUNT; layer++)
            list_free(&policy->rules[kind][layer]);
        list_free(&policy->untrusted_asks[kind]);
    }
    list_free(&policy->hints);
    strv_free(&policy->settings.ro);
    strv_free(&policy->settings.rw);
    strv_free(&policy->settings.hide);
    strv_free(&policy->settings.hide_untrusted);
    strv_free(&policy->settings.env);
    strv_free(&policy->settings.bring);
    strv_free(&policy->settings.publish);
    strv_free(&policy->settings.notify);
    secret_list_free(&policy->settings.secrets);
    profile_free(&policy->settings.profile);
    strv_free(&policy->warnings);
    for (size_t i = 0; i < policy->line_count; i++) {
        free(policy->lines[i].text);
        free(policy->lines[i].origin);
    }
    free(policy->lines);
    free(policy->roots.workspace);
    free(policy->roots.home);
    free(policy);
}

void policy_append(struct policy *policy, struct rule *rule)
{
    struct rule_list *list = rule->hint            ? &policy->hints
                             : rule->only_tightens ? &policy->untrusted_asks[rule->kind]
                                                   : &policy->rules[rule->kind][rule->layer];
    if (list->count == list->cap) {
        list->cap = list->cap * 2 + 8;
        list->items = xreallocarray(list->items, list->cap, sizeof(struct rule *));
    }
    struct index_keys keys;
    index_keys_clear(&keys);
    if (rule->kind == KIND_EXEC)
        commands_keys(&rule->command, &list->index, &keys);
    else if (rule->kind == KIND_CONNECT)
        hosts_keys(&rule->host, &keys);
    else if (rule->kind > KIND_CONNECT)
        keys.incomplete = true;
    else
        paths_keys(&rule->paths, &keys);
    index_add(&list->index, list->count, &keys);
    list->items[list->count++] = rule;
    list->denies |= rule->verdict == VERDICT_DENY;
}

const struct policy_line *policy_line(const struct policy *policy, size_t index)
{
    return index < policy->line_count ? &policy->lines[index] : NULL;
}

const struct policy_text *policy_text_find(const char *name)
{
    for (const struct policy_text *each = policy_texts; each->name; each++)
        if (streq(each->name, name))
            return each;
    return NULL;
}

bool policy_add_builtin(struct policy *policy, bool strict, struct err *e)
{
    for (const struct policy_text *each = policy_texts; each->name; each++) {
        if (!starts_with(each->name, "builtin/") ||
            (strict && streq(each->name, "builtin/scratch.policy")))
            continue;
        if (!policy_add_text(policy, LAYER_BUILTIN, each->name, each->text, each->length, e))
            return false;
    }
    return true;
}

bool policy_add_setup(struct policy *policy, struct err *e)
{
    const struct policy_text *setup = policy_text_find("setup.policy");
    return policy_add_text(policy, LAYER_BUILTIN, setup->name, setup->text, setup->length, e);
}

bool policy_add_profile(struct policy *policy, const char *name, const char *origin,
                        const char *text, size_t length, struct err *e)
{
    free(policy->settings.profile.name);
    policy->settings.profile.name = xstrdup(name);
    return policy_add_text(policy, LAYER_PROFILE, origin, text, length, e);
}

const struct settings *policy_settings(const struct policy *policy)
{
    return &policy->settings;
}

const struct strv *policy_warnings(const struct policy *policy)
{
    return &policy->warnings;
}

bool policy_parse_kind(const char *word, enum kind *kind, struct err *e)
{
    const char *const *name = WORD_LOOKUP(word, "kind", kind_names, e);
    if (name)
        *kind = (enum kind)(name - kind_names);
    return name;
}

const struct condition *policy_find_condition(const char *word, struct err *e)
{
    return WORD_LOOKUP(word, "condition", condition_words, e);
}

const char *rule_text(const struct rule *rule)
{
    return rule->text;
}

const char *rule_origin(const struct rule *rule)
{
    return rule->origin;
}

enum layer rule_layer(const struct rule *rule)
{
    return rule->layer;
}

#include "supervisor/sandbox/settings/filter.h"

#include <ctype.h>
#include <fnmatch.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "supervisor/sandbox/settings/json.h"
#include "supervisor/sandbox/settings/lines.h"
#include "supervisor/sandbox/settings/xml.h"

#define NAME_SHOWN_MAX 100
#define LISTED_NAME_MAX 1024 /* bytes; a pattern with !(...) takes quadratic time */
#define DISTINCT_MAX 100
#define INLINE_DEPTH_MAX 16

USE_TABLE(login_companions);
USE_TABLE(login_settings);
USE_TABLE(variable_settings);

static void note(struct strv *list, const char *name)
{
    OWNED_BUF shown = {0};
    buf_puts(&shown, name);
    credential_strip_urls(&shown);
    buf_truncate(&shown, shown.len < NAME_SHOWN_MAX ? shown.len : NAME_SHOWN_MAX);
    /* A notice spells out only the first few names, so a later one may be counted twice. */
    struct strv first = {list->items, list->count < DISTINCT_MAX ? list->count : DISTINCT_MAX, 0};
    if (!strv_has(&first, buf_str(&shown)))
        strv_add(list, buf_str(&shown));
}

static void note_kept(struct settings_filter *filter, const char *name, const char *value)
{
    strv_add(&filter->names, name);
    strv_add(&filter->values, value);
}

/* Tools take _ and - in a name alike, and RubyGems writes a colon before some. */
static char *with_dashes(const char *name)
{
    char *copy = xstrdup(name + (*name == ':'));
    for (char *at = copy; (at = strchr(at, '_'));)
        *at = '-';
    return copy;
}

/* A name that starts with // holds a URL, in which a wildcard could match any word by chance. Only
 * a pattern that starts alike applies to it. */
static bool matches(const struct strv *patterns, const char *name)
{
    OWNED char *plain = with_dashes(name);
    for (size_t i = 0; i < patterns->count; i++) {
        const char *given = patterns->items[i];
        if ((starts_with(name, "//") && !starts_with(given, "//")) ||
            (isalpha((unsigned char)*given) && strncasecmp(given, plain, 1) != 0)) /* for speed */
            continue;
        OWNED char *pattern = with_dashes(given);
        if (fnmatch(pattern, plain, FNM_CASEFOLD | FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

bool settings_filter_lists(const struct settings_filter *filter, const char *name)
{
    return !filter->only->count || (strlen(name) <= LISTED_NAME_MAX && matches(filter->only, name));
}

/* Whether `only` has =NAME, which no built-in line does. */
static bool is_exempt(const struct settings_filter *filter, const char *name)
{
    for (size_t i = 0; i < filter->only->count; i++)
        if (*filter->only->items[i] == '=' && strcasecmp(filter->only->items[i] + 1, name) == 0)
            return true;
    return false;
}

static char *unquoted(const char *value)
{
    value += strspn(value, " \t\r\n\"'");
    size_t length = strlen(value);
    while (length && strchr(" \t\r\n\"'", value[length - 1]))
        length--;
    return xstrndup(value, length);
}

/* The variable that is all of the value, as in $A, ${A}, ${A:-} or ${env.A}; or NULL. */
static char *variable_of(const char *value)
{
    OWNED char *bare = unquoted(value);
    if (*bare != '$')
        return NULL;
    bool braced = bare[1] == '{';
    const char *name = bare + 1 + braced + (starts_with(bare, "${env.") ? strlen("env.") : 0);
    size_t length = strspn(name, braced ? ALNUM "_" : "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS);
    bool is_all = braced ? cell_has("} :-} -} ?}", name + length) : !name[length];
    return length && is_all && !strchr(DIGITS, *name) ? xstrndup(name, length) : NULL;
}

static bool is_passed(const struct settings_filter *filter, const char *variable)
{
    for (size_t i = 0; variable && filter->passed && i < filter->passed->count; i++)
        if (starts_with(filter->passed->items[i], variable) &&
            strchr("=", filter->passed->items[i][strlen(variable)]))
            return true;
    return false;
}

/* Whether the person has handed the setting over: by =NAME, or by passing the variable that is its
 * value. */
static bool is_supplied(const struct settings_filter *filter, const char *name, const char *value)
{
    OWNED char *variable = variable_of(value);
    return is_passed(filter, variable) || is_exempt(filter, name);
}

/* `part` is "", or says which part of the setting was left out. */
static void note_credential(struct settings_filter *filter, const char *part, const char *name,
                            const char *variable)
{
    OWNED char *what = xasprintf("%s%s", part, name);
    note(&filter->credentials, what);
    if (variable && filter->passed)
        note(&filter->variables, variable);
    else
        note(&filter->literals, name);
}

/* The last part of a name. An item of a YAML list has none, since it holds many settings. */
static const char *key_of(const char *name)
{
    const char *dot = strrchr(name, '.'), *key = dot ? dot + 1 : name;
    return key[0] == '-' && key[1] != '-' ? "" : key;
}

/* For a file with `only`. A command that lacks its password must not run with another, so a setting
 * goes whole. `listed` says that the table around it is. */
static bool keep_listed_value(struct settings_filter *filter, const char *name, struct buf *text,
                              bool listed)
{
    OWNED char *variable = variable_of(buf_str(text));
    if (!listed && !settings_filter_lists(filter, name)) {
        if (table_matches(table_login_settings, name, FNM_CASEFOLD) ||
            credential_is_named(key_of(name), "", false))
            note_credential(filter, "", name, variable);
        else
            note(&filter->unlisted, name);
        return false;
    }
    /* A URL in a shell alias is no registry's, and may need its query. */
    bool is_clean_alias = *buf_str(text) == '!' && !credential_is_within("", text->data) &&
                          !credential_is_in_query(text->data);
    bool stripped = !is_clean_alias && credential_strip_urls(text);
    OWNED char *value = unquoted(buf_str(text));
    bool secret = credential_is_setting(key_of(name), value) ||
                  credential_is_within(key_of(name), buf_str(text));
    if (secret || stripped)
        note_credential(filter, secret ? "" : LOGIN_IN, name, NULL);
    else if (variable && filter->passed && credential_is_named(key_of(name), "", true))
        note_credential(filter, "", name, variable);
    return !secret;
}

/* For an agent's settings. A hook or a rule must stay, so it loses only the credential in it. */
static bool keep_masked_value(struct settings_filter *filter, const char *name, const char *key,
                              struct buf *text)
{
    OWNED char *value = unquoted(buf_str(text));
    bool names_variable =
        word_is_variable(value) && !credential_starts_token(value) &&
        (is_passed(filter, value) || table_matches(table_variable_settings, name, FNM_CASEFOLD));
    bool secret = !names_variable && credential_is_setting(key, value);
    if (secret || credential_mask(key, text))
        note_credential(filter, secret ? "" : LOGIN_IN, name, NULL);
    return !secret;
}

static bool keep_value(struct settings_filter *filter, const char *name, struct buf *text,
                       bool listed)
{
    bool kept = !matches(filter->without, name) &&
                (is_supplied(filter, name, buf_str(text)) ||
                 (filter->only->count ? keep_listed_value(filter, name, text, listed)
                                      : keep_masked_value(filter, name, key_of(name), text)));
    if (kept)
        note_kept(filter, name, buf_str(text));
    return kept;
}

bool settings_filter_one(struct settings_filter *filter, const char *name, struct buf *text)
{
    return keep_value(filter, name, text, false);
}

/* ---- JSON ---- */

/* Returns whether the string must be removed. */
static bool filter_string(struct settings_filter *filter, const char *name, const char *key,
                          json_t *value)
{
    OWNED_BUF text = {0};
    buf_puts(&text, json_string_value(value));
    if (!is_exempt(filter, name) && !keep_masked_value(filter, name, key, &text))
        return !filter->masked || json_string_set(value, CREDENTIAL_MASK) < 0;
    note_kept(filter, name, buf_str(&text));
    return json_string_set(value, buf_str(&text)) < 0;
}

/* Masks what is a credential only after the argument before it, as in ["--token", "VALUE"]. */
static void mask_arguments(struct settings_filter *filter, const char *name, const char *program,
                           json_t *list)
{
    if (!json_is_array(list))
        return;
    program = program ? program : json_string_value(json_array_get(list, 0));
    OWNED char *path = xstrndup(program ? program : "", HEADING_BYTES_MAX);
    char *command = strchr(path, '/') ? strrchr(path, '/') + 1 : path;
    command[credential_name_length(command)] = '\0';
    program = *command == '-' || credential_is_within("", command) ? "" : command;
    for (size_t i = 1; i < json_array_size(list) && !is_exempt(filter, name); i++) {
        const char *option = json_string_value(json_array_get(list, i - 1));
        const char *word = json_string_value(json_array_get(list, i));
        if (!option || *option != '-' || !word || credential_is_within("", word))
            continue;
        OWNED char *before = xasprintf("%s %s", program, option);
        OWNED char *line = xasprintf("%s %s", before, word);
        if (credential_is_within("", line) && !credential_is_within("", before)) {
            note_credential(filter, LOGIN_IN, name, NULL);
            json_array_set_new(list, i, json_string(CREDENTIAL_MASK));
        }
    }
}

/* Returns whether `value`, the member `key`, must be removed. jansson's parser has bounded the
 * depth of the recursion. */
static bool filter_json(struct settings_filter *filter, const char *name, const char *key,
                        json_t *value, bool listed)
{
    listed |= *name ? settings_filter_lists(filter, name) || is_exempt(filter, name)
                    : !filter->only->count;
    if (!listed && !json_is_object(value))
        return true;
    if (json_is_string(value))
        return filter_string(filter, name, key, value);
    key += strlen(key) - strnlen(key, HEADING_BYTES_MAX); /* it is read again for each item */
    for (size_t i = json_array_size(value); i-- > 0;)
        if (filter_json(filter, name, key, json_array_get(value, i), true))
            json_array_set_new(value, i, json_string(""));
    const char *inner;
    json_t *member;
    void *next;
    json_object_foreach_safe(value, next, inner, member)
    {
        OWNED char *path = xasprintf("%.*s%s%.*s", HEADING_BYTES_MAX, name, *name ? "." : "",
                                     HEADING_BYTES_MAX, inner);
        if (listed || settings_filter_lists(filter, path))
            mask_arguments(filter, path, json_string_value(json_object_get(value, "command")),
                           member);
        if (strv_has(filter->without, inner) || filter_json(filter, path, inner, member, listed))
            json_object_del(value, inner);
    }
    return !listed && !json_object_size(value);
}

/* ---- XML ---- */

static enum xml_choice choose_element(void *arg, const char *name, struct buf *text)
{
    struct settings_filter *filter = arg;
    bool supplied = is_supplied(filter, name, buf_str(text));
    /* One that refers to a variable needs that variable, and a notice says so. */
    if (!supplied && table_find(table_login_companions, name) && !strchr(buf_str(text), '$') &&
        !settings_filter_lists(filter, name) && !matches(filter->without, name))
        return XML_COMPANION;
    return !settings_filter_one(filter, name, text) ? XML_DROP : supplied ? XML_LOGIN : XML_KEEP;
}

/* ---- Lines ---- */

/* NOLINTNEXTLINE(misc-no-recursion): once for each heading above */
static void write_headings(struct parts *parts, size_t heading, struct buf *out)
{
    if (heading == SIZE_MAX || !parts->items[heading].bare)
        return;
    OWNED char *line = TAKE(parts->items[heading].bare);
    write_headings(parts, parts->items[heading].heading, out);
    buf_puts(out, line);
}

/* The same as keep_value(), but a table on one line is filtered member by member. */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by INLINE_DEPTH_MAX */
static bool keep_members(struct settings_filter *filter, const char *name, struct buf *text,
                         bool listed, unsigned depth)
{
    OWNED_PARTS members = {0};
    if (depth == INLINE_DEPTH_MAX || !parts_read_inline(&members, buf_str(text)) ||
        !members.count || is_exempt(filter, name) || matches(filter->without, name) ||
        credential_is_named(key_of(name), "", false))
        return keep_value(filter, name, text, listed);
    OWNED_BUF kept = {0};
    bool changed = false;
    listed |= settings_filter_lists(filter, name);
    for (const struct part *each = members.items; each < members.items + members.count; each++) {
        OWNED char *path = xasprintf("%.*s.%s", HEADING_BYTES_MAX, name, each->name);
        OWNED_BUF value = {0};
        buf_puts(&value, each->bare + each->value);
        bool keeps = !credential_is_within("", each->name) &&
                     keep_members(filter, path, &value, listed, depth + 1);
        changed |= !keeps || !streq(buf_str(&value), each->bare + each->value);
        if (keeps)
            buf_printf(&kept, "%s %.*s%s", kept.len ? "," : "{", (int)each->value, each->bare,
                       buf_str(&value));
    }
    if (changed) {
        const char *start = buf_str(text);
        buf_truncate(text, strspn(start, " \t\n"));
        buf_printf(text, "%s }%s", buf_str(&kept), depth ? "" : "\n");
    }
    return kept.len;
}

static void keep_listed(struct settings_filter *filter, struct parts *parts, struct buf *out)
{
    for (struct part *part = parts->items; part < parts->items + parts->count; part++) {
        if (!part->name || ends_with(part->name, "."))
            continue;
        OWNED_BUF value = {0};
        OWNED_BUF name = {0};
        buf_puts(&value, part->bare + part->value);
        buf_puts(&name, part->name);
        if (credential_strip_urls(&name)) {
            note(&filter->credentials, part->name);
        } else if (keep_members(filter, part->name, &value, false, 0)) {
            write_headings(parts, part->heading, out);
            buf_printf(out, "%.*s%s", (int)part->value, part->bare, buf_str(&value));
        }
    }
}

/* Writes a setting of a file without `only`. Its comments go if it or they hold a credential. */
static void write_masked(struct settings_filter *filter, const struct part *part, struct buf *out)
{
    const char *key = key_of(part->name);
    OWNED_BUF value = {0};
    OWNED_BUF line = {0};
    buf_puts(&value, part->bare + part->value);
    if (!keep_members(filter, part->name, &value, true, 0))
        return;
    buf_printf(&line, "%.*s%s", (int)part->value, part->bare, buf_str(&value));
    /* A list's item or a line of broken JSON is no NAME=VALUE, and is searched as a whole. */
    bool is_name = *key && !key[strspn(key, ALNUM "_-")];
    if (!is_name && credential_mask("", &line))
        note(&filter->credentials, LOGIN_IN "a line");
    bool whole = streq(line.data, part->bare);
    const char *unseen = part->bare; /* what is found there is in a string, and no comment */
    for (const char *at = part->text; whole && (at = strpbrk(at, "#;")); at += strcspn(at, "\n")) {
        OWNED char *rest = xstrndup(at, strcspn(at, "\n"));
        whole = !credential_is_within("", rest) || (unseen = strstr(unseen, rest));
        if (!whole)
            note(&filter->credentials, "a comment");
    }
    buf_puts(out, whole ? part->text : line.data);
}

/* A file of unknown settings keeps its comments, and loses a setting only for a credential. */
static void drop_credentials(struct settings_filter *filter, const struct parts *parts,
                             struct buf *out)
{
    const char *block = NULL; /* the name of a YAML heading that is being left out */
    for (const struct part *part = parts->items; part < parts->items + parts->count; part++) {
        if (block && (!part->name || starts_with(part->name, block)))
            continue;
        bool is_setting = part->name && !ends_with(part->name, ".");
        bool starts_block = credential_starts_block(part->text + strspn(part->text, " \t"));
        block = starts_block && !is_setting ? part->name : NULL;
        if (is_setting)
            write_masked(filter, part, out);
        else if (starts_block || credential_is_within("", part->text))
            note(&filter->credentials, part->name ? part->name : "a comment");
        else
            buf_puts(out, part->text);
    }
}

void settings_filter(struct settings_filter *filter, const char *path, struct buf *text)
{
    enum settings_format format = settings_format_of(path);
    OWNED char *old = text->len ? buf_take(text) : xstrdup("");
    json_auto_t *json = format == FORMAT_JSON ? settings_json_read(old) : NULL;
    if (json) {
        json_auto_t *strict = json_loads(old, 0, NULL); /* a comment could hold a credential */
        filter_json(filter, "", "", json, false);
        OWNED char *fresh = json_equal(json, strict) ? TAKE(old) : json_dumps(json, JSON_INDENT(2));
        buf_puts(text, fresh ? fresh : "{}");
    } else if (format == FORMAT_XML && filter->only->count) {
        xml_reduce(&(struct xml_chooser){choose_element, filter}, old, text);
    } else {
        OWNED_PARTS parts = {0};
        parts_read(&parts, format < FORMAT_JSON ? format : FORMAT_PLAIN, old);
        if (filter->only->count)
            keep_listed(filter, &parts, text);
        else
            drop_credentials(filter, &parts, text);
    }
}

void settings_filter_free(struct settings_filter *filter)
{
    strv_free(&filter->credentials);
    strv_free(&filter->unlisted);
    strv_free(&filter->literals);
    strv_free(&filter->variables);
    strv_free(&filter->names);
    strv_free(&filter->values);
}

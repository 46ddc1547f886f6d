#include "supervisor/secrets/parse/api_request.h"

#include <ctype.h>
#include <fnmatch.h>
#include <jansson.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "supervisor/secrets/wire.h"

enum {
    DETAILS_MAX = 100,
    LINE_BYTES_MAX = 400,
    FIELDS_MAX = 8,
};

USE_TABLE(api_actions);

/* ---- GraphQL ---- */

/* What follows the string that begins at `at`; NULL if it has no end, or servers may differ on it.
 */
static const char *after_string(const char *at)
{
    if (starts_with(at, "\"\"\""))
        return NULL;
    for (at++; *at != '"'; at += *at == '\\' && at[1] ? 2 : 1)
        if (strchr("\r\n", *at))
            return NULL;
    return at + 1;
}

/* Past the limit, one unknown field stands for all the rest. */
static void add_field(struct strv *fields, const char *name)
{
    name = fields->count < FIELDS_MAX ? name : API_UNKNOWN_FIELD;
    if (!streq(name, API_UNKNOWN_FIELD) || !strv_has(fields, name))
        strv_add(fields, name);
}

/* Adds the fields that the document's mutations select, and an unknown one for any fragment among
 * them. False unless it is known to have no mutation. */
static bool only_reads(const char *at, struct strv *fields)
{
    int braces = 0, brackets = 0;
    bool reads = true, in_mutation = false;
    for (char before = ' '; at && *at && braces >= 0 && brackets >= 0;) {
        size_t length = strspn(at, ALNUM "_");
        OWNED char *name = xstrndup(at, length < LINE_BYTES_MAX ? length : LINE_BYTES_MAX);
        bool is_alias = at[length + strspn(at + length, " \t\r\n,")] == ':';
        bool selects = in_mutation && braces == 1 && !brackets;
        if (!braces && !brackets && cell_has("mutation subscription", name))
            reads = false, in_mutation = true;
        else if (selects && *at == '.')
            add_field(fields, API_UNKNOWN_FIELD);
        else if (selects && length && !is_alias && !strchr("@.", before))
            add_field(fields, name);
        braces += brackets ? 0 : (*at == '{') - (*at == '}');
        brackets += (*at == '(') - (*at == ')');
        in_mutation &= braces || brackets || *at != '}';
        if (!strchr(" \t\r\n,", *at) && !(before == '.' && streq(name, "on")))
            before = *at;
        at = *at == '"'   ? after_string(at)
             : *at == '#' ? at + strcspn(at, "\r\n")
                          : at + (length ? length : 1);
    }
    if (!at || braces || brackets)
        strv_free(fields); /* it was not understood, so they could mislead */
    return reads && at && !braces && !brackets;
}

/* "createPullRequest" becomes "Create pull request". */
static void add_in_words(struct buf *out, const char *name)
{
    for (const char *at = name; *at; at++)
        buf_printf(out, "%s%c", at > name && isupper((unsigned char)*at) ? " " : "",
                   (at == name ? toupper : tolower)((unsigned char)*at));
}

static void word_mutation(struct api_request *request, const struct strv *fields,
                          struct buf *summary)
{
    bool named = fields->count && !strv_has(fields, API_UNKNOWN_FIELD);
    request->operation = fields->count ? strv_join(fields, "+") : xstrdup(API_UNKNOWN_FIELD);
    for (size_t i = 0; named && i < fields->count; i++) {
        buf_puts(summary, i ? "; " : "");
        add_in_words(summary, fields->items[i]);
    }
    if (!named)
        buf_puts(summary, "Send a GraphQL request that may change anything");
}

/* ---- The body ---- */

static void add_lines(struct strv *details, const char *name, const char *text)
{
    for (; details->count < DETAILS_MAX; name = "") {
        size_t length = strcspn(text, "\n");
        strv_add_owned(details,
                       xasprintf("%.80s%s %.*s", name, *name ? ":" : " ",
                                 (int)(length < LINE_BYTES_MAX ? length : LINE_BYTES_MAX), text));
        if (!text[length])
            break;
        text += length + 1;
    }
}

/* jansson's parser has bounded the depth of the recursion. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_members(struct strv *details, json_t *object, const char **title)
{
    const char *name;
    json_t *value;
    json_object_foreach(object, name, value)
    {
        OWNED char *dumped = json_is_object(value) ? NULL : json_dumps(value, JSON_ENCODE_ANY);
        if (!*title && cell_has("title name", name))
            *title = json_string_value(value);
        if (dumped)
            add_lines(details, name, json_is_string(value) ? json_string_value(value) : dumped);
        else
            add_members(details, value, title);
    }
}

static void word_plain(const char *method, const char *path, struct buf *summary)
{
    TABLE_EACH (row, table_api_actions) {
        if (cell_has(row->cells[0], method) && fnmatch(row->cells[1], path, 0) == 0) {
            buf_printf(summary, "%s %.200s", row->cells[2], path);
            return;
        }
    }
    buf_printf(summary, "Send %s %.200s", method, path);
}

void api_request_parse(struct api_request *request, const char *method, const char *path,
                       bool graphql, const char *body, size_t length)
{
    json_auto_t *json = body ? json_loadb(body, length, JSON_REJECT_DUPLICATES, NULL) : NULL;
    const char *query = json_string_value(json_object_get(json, "query")), *title = NULL;
    OWNED_STRV fields = {0};
    OWNED_BUF summary = {0};
    *request = (struct api_request){.writes = !cell_has("GET HEAD OPTIONS", method) || length};
    if (graphql) {
        /* A server could take "Query", or the id of a stored document, in place of the query. */
        size_t known =
            1 + !!json_object_get(json, "variables") + !!json_object_get(json, "operationName");
        bool plain = query && streq(method, "POST") && json_object_size(json) == known;
        request->writes = !plain || !only_reads(query, &fields);
    }
    if (graphql && request->writes)
        word_mutation(request, &fields, &summary);
    else
        word_plain(method, path, &summary);
    add_members(&request->details, json, &title);
    if (!json_is_object(json) && length)
        strv_add_owned(&request->details,
                       xasprintf("a body of %s%zu bytes", body ? "" : "more than ", length));
    request->summary =
        xasprintf("%s%s%.200s", buf_str(&summary), title ? ": " : "", title ? title : "");
}

void api_request_free(struct api_request *request)
{
    free(request->operation);
    free(request->summary);
    strv_free(&request->details);
}

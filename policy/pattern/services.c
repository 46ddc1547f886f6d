#include "policy/pattern/services.h"

#include <ctype.h>

#include "policy/pattern/glob.h"

#define BRANCHES "refs/heads/"
#define TAGS "refs/tags/"
#define LFS_FILES ":lfs" /* stands for the refs of an upload, and is the name of no ref */

static void change_case(char *text, size_t length, int (*change)(int))
{
    for (size_t i = 0; i < length; i++)
        text[i] = (char)change((unsigned char)text[i]);
}

static bool names_some(const char *pattern, const char *const *words)
{
    while (*words && !glob_match_word(pattern, *words))
        words++;
    return *words;
}

char *service_shown_url(const char *url)
{
    const char *host = url + (starts_with(url, "https://") ? strlen("https://") : 0);
    const char *user_end = host > url ? memrchr(host, '@', strcspn(host, "/")) : NULL;
    return user_end ? xasprintf("https://%s", user_end + 1) : xstrdup(url);
}

bool service_pattern_parse(struct service_pattern *out, enum kind kind, const struct word *words,
                           size_t count, struct err *e)
{
    static const char *const signed_objects[] = {"commit", "tag", NULL};
    static const char *const methods[] = {"GET",   "HEAD",   "POST",    "PUT",
                                          "PATCH", "DELETE", "OPTIONS", NULL};
    if (kind == KIND_REQUEST && (count < 2 || strstr(words[1].text, "://")))
        return err_set(e, 0, "write request METHOD HOST[:PORT]/PATH, with no https://");
    if (!glob_alternatives(words->pattern, &out->subjects, e) ||
        (count > 1 && !glob_alternatives(words[1].pattern, &out->objects, e)))
        return false;
    for (size_t i = 0; i < out->subjects.count; i++) {
        OWNED char *written = out->subjects.items[i];
        char *subject = out->subjects.items[i] = service_shown_url(written);
        if (kind == KIND_REQUEST)
            change_case(subject, strlen(subject), toupper);
        if (kind == KIND_REQUEST && !names_some(subject, methods))
            return err_set(e, 0, "'%.80s' is no HTTP method: write GET, POST, DELETE or *",
                           subject);
        if (kind == KIND_SIGN && !names_some(subject, signed_objects))
            return err_set(e, 0, "'%.80s' cannot be signed: write commit, tag or *", subject);
    }
    return true;
}

static const char *short_name(const char *ref)
{
    return ref + (starts_with(ref, BRANCHES) ? strlen(BRANCHES)
                  : starts_with(ref, TAGS)   ? strlen(TAGS)
                                             : 0);
}

static bool ref_matches(const struct strv *patterns, const char *ref, bool allows)
{
    bool by_short_name = !allows || starts_with(ref, BRANCHES);
    for (size_t i = 0; i < patterns->count; i++) {
        bool whole = starts_with(patterns->items[i], "refs/");
        if (whole ? glob_match_word(patterns->items[i], ref)
                  : by_short_name && glob_match_word(patterns->items[i], short_name(ref)))
            return true;
    }
    return !patterns->count && by_short_name;
}

/* LFS files go ahead of the refs, so any rule that allows a push to the remote lets them go. */
static bool refs_match(const struct strv *patterns, const struct strv *refs, bool allows)
{
    for (size_t i = 0; i < refs->count; i++)
        if (ref_matches(patterns, refs->items[i], allows) != allows)
            return !allows;
    return allows || (!refs->count && ref_matches(patterns, LFS_FILES, false));
}

/* Servers differ in whether a path's case counts, so it does only for a rule that allows. What a
 * GraphQL request changes is a last part of its path, which a rule need not name. */
static bool address_matches(const char *choice, const struct request *request, bool allows)
{
    OWNED char *pattern = xstrdup(choice);
    OWNED char *path = xstrdup(request->path + (*request->path == '/'));
    change_case(pattern, allows ? strcspn(pattern, "/") : strlen(pattern), tolower);
    change_case(path, allows ? 0 : strlen(path), tolower);
    char *rest = pattern;
    const char *origin = strsep(&rest, "/");
    OWNED char *with_port = xasprintf("%s:%u", request->host, request->port);
    if (!glob_match_word(origin, request->host) && !glob_match_word(origin, with_port))
        return false;
    if (!rest || streq(rest, "**") || glob_match_path(rest, path))
        return true;
    char *change = strrchr(path, '/');
    if (change)
        *change = '\0';
    return (request->facts & FACT_LOGIN) && ends_with(path, "graphql") &&
           glob_match_path(rest, path);
}

bool service_pattern_matches(const struct service_pattern *pattern, const struct request *request,
                             bool allows)
{
    if (request->kind == KIND_REQUEST) {
        for (size_t i = 0; i < pattern->objects.count; i++)
            if (address_matches(pattern->objects.items[i], request, allows))
                return request->argv.count &&
                       glob_match_any(&pattern->subjects, request->argv.items[0]);
        return false;
    }
    return (glob_match_any(&pattern->subjects, request->path) ||
            (request->host && glob_match_any(&pattern->subjects, request->host))) &&
           (request->kind != KIND_PUSH || refs_match(&pattern->objects, &request->argv, allows));
}

void service_list_fields(const struct request *request, struct strv *paths)
{
    static const char service[] = "/graphql/";
    const char *found = request->kind == KIND_REQUEST && (request->facts & FACT_LOGIN)
                            ? strcasestr(request->path, service)
                            : NULL;
    const char *last = found ? found + strlen(service) : "";
    OWNED char *fields = strchr(last, '+') && !strchr(last, '/') ? xstrdup(last) : NULL;
    for (char *rest = fields; rest;)
        strv_add_owned(paths, xasprintf("%.*s%s", (int)(last - request->path), request->path,
                                        strsep(&rest, "+")));
}

/* Append a line of the kind, `subject` and the pattern `object`, which may be NULL. */
static void add_line(struct buf *out, const struct request *request, const char *subject,
                     const char *object)
{
    OWNED_BUF line = {0};
    buf_puts(&line, kind_name(request->kind));
    word_add_literal(&line, subject);
    if (object)
        word_add_pattern(&line, object);
    buf_printf(out, "%s%s%s", out->len ? "\n" : "", line.data,
               request->facts & FACT_FORCED ? " if forced" : "");
}

static void suggest(struct strv *suggestions, const struct request *request, const char *subject,
                    const char *object)
{
    OWNED_BUF line = {0};
    add_line(&line, request, subject, object);
    if (!strv_has(suggestions, line.data))
        strv_add(suggestions, line.data);
}

/* The refs themselves; then the branches beside the first; then every branch. */
static void suggest_push(const struct request *request, struct strv *suggestions)
{
    OWNED_BUF lines = {0};
    bool only_branches = request->argv.count;
    for (size_t i = 0; i < request->argv.count; i++) {
        const char *ref = request->argv.items[i];
        bool branch = starts_with(ref, BRANCHES) && !starts_with(short_name(ref), "refs/");
        OWNED char *name = glob_escape(branch ? short_name(ref) : ref);
        add_line(&lines, request, request->path, name);
        only_branches &= branch;
    }
    if (!request->argv.count)
        add_line(&lines, request, request->path, LFS_FILES);
    strv_add(suggestions, lines.data);
    OWNED char *folder = only_branches ? glob_escape(short_name(request->argv.items[0])) : NULL;
    if (folder && request->argv.count == 1 && strchr(folder, '/')) {
        OWNED char *beside = xasprintf("%.*s/*", (int)strcspn(folder, "/"), folder);
        suggest(suggestions, request, request->path, beside);
    }
    if (only_branches && !(request->facts & FACT_FORCED))
        suggest(suggestions, request, request->path, "**");
}

/* The path itself, then all below each folder above it. */
static void suggest_request(const struct request *request, struct strv *suggestions)
{
    OWNED char *target = request_target(request);
    OWNED char *address = glob_escape(strchr(target, ' ') + 1);
    suggest(suggestions, request, request->argv.items[0], address);
    for (char *slash; (slash = strrchr(address, '/'));) {
        *slash = '\0';
        OWNED char *below = xasprintf("%s/**", address);
        suggest(suggestions, request, request->argv.items[0], below);
    }
}

size_t service_pattern_suggest(const struct request *request, struct strv *suggestions)
{
    if (request->kind == KIND_PUSH)
        suggest_push(request, suggestions);
    else if (request->kind == KIND_REQUEST)
        suggest_request(request, suggestions);
    else
        suggest(suggestions, request, request->path, NULL);
    return 0;
}

void service_pattern_free(struct service_pattern *pattern)
{
    strv_free(&pattern->subjects);
    strv_free(&pattern->objects);
}

#include "supervisor/secrets/parse/signed_payload.h"

/* Take the line that begins with `name`, and return what follows that; or NULL. */
static const char *take(const char **at, const char *name)
{
    const char *end = strchr(*at, '\n'), *line = *at;
    if (!end || !starts_with(line, name))
        return NULL;
    *at = end + 1;
    return line + strlen(name);
}

static bool is_id(const char *text)
{
    size_t digits = text ? strspn(text, "0123456789abcdef") : 0;
    return (digits == 40 || digits == 64) && text[digits] == '\n';
}

/* The length of "NAME <ADDRESS>", if a time and nothing else follows it on the line; or 0. */
static size_t identity_length(const char *text)
{
    size_t name = text ? strcspn(text, "<>\n") : 0;
    if (!name || text[name] != '<')
        return 0;
    size_t end = name + 1 + strcspn(text + name + 1, "<>\n");
    return text[end] == '>' && text[end + 1 + strspn(text + end + 1, " +-0123456789")] == '\n'
               ? end + 1
               : 0;
}

/* Each returns the committer's or tagger's line, and leaves *at after the headers. */
static const char *read_commit(const char **at)
{
    if (!is_id(take(at, "tree ")))
        return NULL;
    for (const char *parent; (parent = take(at, "parent "));)
        if (!is_id(parent))
            return NULL;
    const char *committer = identity_length(take(at, "author ")) ? take(at, "committer ") : NULL;
    take(at, "encoding ");
    while (take(at, "mergetag "))
        while (take(at, " "))
            continue;
    return committer;
}

static const char *read_tag(const char **at)
{
    return is_id(take(at, "object ")) && take(at, "type ") && take(at, "tag ") ? take(at, "tagger ")
                                                                               : NULL;
}

const char *signed_payload_parse(const char *text, char **signer)
{
    bool is_commit = starts_with(text, "tree ");
    const char *line = is_commit ? read_commit(&text) : read_tag(&text);
    size_t length = identity_length(line);
    if (!length || *text != '\n')
        return NULL;
    *signer = xstrndup(line, length);
    return is_commit ? "commit" : "tag";
}

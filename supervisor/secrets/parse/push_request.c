#include "supervisor/secrets/parse/push_request.h"

#define HEX "0123456789abcdef"
#define MALFORMED "the push is malformed"

struct reader {
    const char *bytes;
    size_t count;
    struct push_request *push;
};

static enum push_state refuse(struct push_request *push, const char *why)
{
    push->refusal = why;
    return PUSH_REFUSED;
}

/* Take one pkt-line, without its last newline. *line is NULL for a flush. */
static enum push_state next_line(const struct reader *reader, const char **line, size_t *length)
{
    struct push_request *push = reader->push;
    char digits[5] = "";
    if (reader->count - push->length < 4)
        return PUSH_INCOMPLETE;
    memcpy(digits, reader->bytes + push->length, 4);
    size_t size = strtoul(digits, NULL, 16);
    if (strspn(digits, HEX) != 4 || (size && size <= 4))
        return refuse(push, MALFORMED);
    if (push->length + size > PUSH_BYTES_MAX)
        return refuse(push, "the push has more than 100 KiB of refs; push fewer at once");
    if (reader->count - push->length < size)
        return PUSH_INCOMPLETE;
    *line = size ? reader->bytes + push->length + 4 : NULL;
    *length = size ? size - 4 - ((*line)[size - 5] == '\n') : 0;
    push->length += size ? size : 4;
    return PUSH_WHOLE;
}

static bool is_text(const char *text, const char *forbidden)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f' || strchr(forbidden, *text))
            return false;
    return true;
}

static bool is_update(const char *line)
{
    size_t digits = strspn(line, HEX);
    if ((digits != 40 && digits != 64) || line[digits] != ' ' ||
        strspn(line + digits + 1, HEX) != digits)
        return false;
    const char *ref = line + 2 * digits + 1;
    return starts_with(ref, " refs/") && is_text(ref + 1, " ~^:?*[\\") && !strstr(ref, "..") &&
           !strstr(ref, "//") && !strstr(ref, "/.") && !ends_with(ref, "/");
}

/* As git does, this takes a feature also with a value. */
static bool has_feature(const char *features, const char *name)
{
    for (const char *at = features; (at = strstr(at, name)); at++)
        if ((at == features || at[-1] == ' ') && strchr(" =", at[strlen(name)]))
            return true;
    return false;
}

static enum push_state read_updates(const struct reader *reader, bool *has_options)
{
    struct push_request *push = reader->push;
    const char *line;
    size_t length;
    enum push_state state;
    while ((state = next_line(reader, &line, &length)) == PUSH_WHOLE && line) {
        OWNED char *text = xstrndup(line, length);
        size_t rest = strlen(text) < length ? length - strlen(text) - 1 : 0;
        OWNED char *features = xstrndup(line + length - rest, rest);
        if (starts_with(text, "push-cert"))
            return refuse(push, "a signed push is not passed on; leave out --signed");
        if (starts_with(text, "shallow ") && strlen(text) == length &&
            !text[8 + strspn(text + 8, HEX)])
            continue;
        if (!is_update(text) || strlen(features) != rest || !is_text(features, "") ||
            (rest && push->words.count))
            return refuse(push, MALFORMED);
        *has_options |= has_feature(features, "push-options");
        push->sideband |= has_feature(features, "side-band-64k");
        strv_add(&push->words, text);
    }
    return state;
}

enum push_state push_request_parse(struct push_request *push, const char *bytes, size_t count)
{
    push_request_free(push);
    struct reader reader = {bytes, count, push};
    bool has_options = false;
    enum push_state state = read_updates(&reader, &has_options);
    const char *line;
    size_t length;
    for (size_t options = 0; has_options && state == PUSH_WHOLE; options++) {
        if ((state = next_line(&reader, &line, &length)) != PUSH_WHOLE || !line)
            break;
        OWNED char *option = xstrndup(line, length);
        if (options == PUSH_OPTIONS_MAX || strlen(option) != length || !is_text(option, ""))
            return refuse(push, "the push has a malformed option, or more than 32");
        strv_add_owned(&push->words, xasprintf("-o %s", option));
    }
    return state;
}

void push_request_free(struct push_request *push)
{
    strv_free(&push->words);
    *push = (struct push_request){0};
}

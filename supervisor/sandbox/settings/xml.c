#include "supervisor/sandbox/settings/xml.h"

#include "supervisor/sandbox/settings/lines.h"

#define DEPTH_MAX 32
#define CDATA "<![CDATA["

/* What lies between the tags of an element. */
struct content {
    struct buf text;
    struct buf kept;       /* the inner elements that come in */
    struct buf companions; /* those that come in only beside a login */
    bool has_elements;
    bool has_login;
};

static void content_free(struct content *content)
{
    buf_free(&content->text);
    buf_free(&content->kept);
    buf_free(&content->companions);
}
#define OWNED_CONTENT __attribute__((cleanup(content_free))) struct content

static void add_escaped(struct buf *text, const char *at, const char *end)
{
    for (; at < end; at++)
        if (strchr("&<>", *at))
            buf_puts(text, *at == '&' ? "&amp;" : *at == '<' ? "&lt;" : "&gt;");
        else
            buf_putc(text, *at);
}

/* Adds the element `tag`, whose dotted name is `name`, to the one around it if it may come in. */
static void add_element(const struct xml_chooser *chooser, const char *name, const char *tag,
                        struct content *inner, struct content *outer)
{
    bool is_root = streq(name, tag); /* without which the file is no XML */
    if (inner->has_elements || is_root) {
        outer->has_login |= inner->has_login;
        if (inner->kept.len || is_root)
            buf_printf(&outer->kept, "<%s>%s%s</%s>\n", tag,
                       inner->has_login ? buf_str(&inner->companions) : "", buf_str(&inner->kept),
                       tag);
        return;
    }
    if (!buf_str(&inner->text)[strspn(buf_str(&inner->text), " \t\r\n")] &&
        strchr(buf_str(&inner->text), '\n'))
        return; /* a list with nothing in it but comments */
    enum xml_choice choice = chooser->choose(chooser->arg, name, &inner->text);
    outer->has_login |= choice == XML_LOGIN;
    if (choice != XML_DROP)
        buf_printf(choice == XML_COMPANION ? &outer->companions : &outer->kept, "<%s>%s</%s>\n",
                   tag, buf_str(&inner->text), tag);
}

/* Reads up to the end tag of the element `name`, and returns what follows. NULL if there is none.
 */
/* NOLINTNEXTLINE(misc-no-recursion): bounded by DEPTH_MAX */
static const char *read_content(const struct xml_chooser *chooser, const char *name, const char *at,
                                unsigned depth, struct content *content)
{
    for (const char *open; at && depth < DEPTH_MAX && (open = strchr(at, '<'));) {
        const char *closer = starts_with(open, "<!--")  ? "-->"
                             : starts_with(open, CDATA) ? "]]>"
                                                        : ">";
        const char *end = strstr(open, closer);
        if (!end)
            break;
        buf_add(&content->text, at, (size_t)(open - at));
        at = end + strlen(closer);
        if (open[1] == '/')
            return at;
        if (starts_with(open, CDATA))
            add_escaped(&content->text, open + strlen(CDATA), end);
        content->has_elements |= !strchr("!?", open[1]);
        if (strchr("!?", open[1]) || end[-1] == '/')
            continue;
        OWNED char *tag = xstrndup(open + 1, strcspn(open + 1, " \t\r\n>"));
        OWNED char *path = xasprintf("%.*s%s%s", HEADING_BYTES_MAX, name, depth ? "." : "", tag);
        OWNED_CONTENT inner = {0};
        at = read_content(chooser, path, at, depth + 1, &inner);
        if (at || inner.has_elements)
            add_element(chooser, path, tag, &inner, content);
    }
    return NULL;
}

void xml_reduce(const struct xml_chooser *chooser, const char *text, struct buf *out)
{
    OWNED_CONTENT top = {0};
    read_content(chooser, "", text, 0, &top);
    buf_puts(out, buf_str(&top.kept));
}

#include "supervisor/config/git_config_parse.h"

#include <ctype.h>

#include "util/buf.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define KEY_BYTES LETTERS "0123456789-"

struct parser {
    const char *at;
    struct buf header; /* "section" or "section.subsection"; empty before the first header */
    bool header_invalid, header_plain;
    git_setting_callback *each;
    void *arg;
};

static bool at_line_end(const struct parser *p)
{
    return !*p->at || *p->at == '\n' || starts_with(p->at, "\r\n");
}

/* Consumes `byte` if it is the next one. */
static bool skip(struct parser *p, char byte)
{
    bool found = *p->at == byte;
    p->at += found;
    return found;
}

static void read_lowered(struct parser *p, const char *allowed, struct buf *out)
{
    for (size_t count = strspn(p->at, allowed); count > 0; count--)
        buf_putc(out, (char)tolower((unsigned char)*p->at++));
}

/* Reads what follows the "[". In a subsection, a backslash quotes whichever byte comes next. */
static bool read_header(struct parser *p)
{
    buf_truncate(&p->header, 0);
    read_lowered(p, KEY_BYTES ".", &p->header);
    p->header_plain = p->header.len && !strchr(p->header.data, '.');
    if (skip(p, ']'))
        return p->header.len > 0;
    size_t blanks = strspn(p->at, BLANKS);
    p->header_plain &= starts_with(p->at, " \"");
    p->at += blanks;
    if (!blanks || !skip(p, '"'))
        return false;
    buf_putc(&p->header, '.');
    while (!skip(p, '"')) {
        p->header_plain &= !skip(p, '\\');
        if (at_line_end(p))
            return false;
        buf_putc(&p->header, *p->at++);
    }
    return skip(p, ']');
}

/* Reads what follows a backslash in a value. At the end of a line, it joins the next line on. */
static bool read_escape(struct parser *p, struct buf *value, bool *plain)
{
    static const char written[] = "ntb\\\"", meant[] = "\n\t\b\\\"";
    if (at_line_end(p)) {
        skip(p, '\r');
        skip(p, '\n');
        *plain = false;
        return true;
    }
    const char *known = strchr(written, *p->at++);
    if (known)
        buf_putc(value, meant[known - written]);
    return known;
}

/* Reads what follows the "=", up to a comment or the end of the line. */
static bool read_value(struct parser *p, struct buf *value, bool *plain)
{
    bool quoted = false;
    while (!at_line_end(p) && (quoted || !strchr("#;", *p->at))) {
        const char *blanks = p->at;
        p->at += quoted ? 0 : strspn(p->at, BLANKS);
        if (p->at > blanks && (at_line_end(p) || strchr("#;", *p->at)))
            break;
        /* Blanks count only inside a value. Some versions of git turn each into a space, as is
         * done here, and others keep a tab or a carriage return as it is. */
        for (; value->len && blanks < p->at; blanks++) {
            *plain &= *blanks == ' ';
            buf_putc(value, ' ');
        }
        if (skip(p, '"'))
            quoted = !quoted;
        else if (!skip(p, '\\'))
            buf_putc(value, *p->at++);
        else if (!read_escape(p, value, plain))
            return false;
    }
    return !quoted;
}

/* Passes over the rest of the line, and reports `setting` with the text from `start` on. */
static void report(struct parser *p, const char *start, struct git_setting setting)
{
    while (!at_line_end(p))
        p->at++;
    OWNED char *text = xstrndup(start, (size_t)(p->at - start));
    setting.text = text;
    p->each(&setting, p->arg);
}

/* Reports the setting if it is valid. */
static bool read_setting(struct parser *p)
{
    const char *start = p->at, *header = buf_str(&p->header), *dot = strchrnul(header, '.');
    OWNED_BUF key = {0};
    OWNED_BUF value = {0};
    read_lowered(p, KEY_BYTES, &key);
    p->at += strspn(p->at, " \t");
    bool has_value = skip(p, '='), plain = has_value && p->header_plain;
    if (!strchr(LETTERS, *start) || !(has_value ? read_value(p, &value, &plain) : at_line_end(p)) ||
        p->header_invalid)
        return false;
    OWNED char *section = xstrndup(header, (size_t)(dot - header));
    OWNED char *name = xasprintf("%s%s%s", header, *header ? "." : "", key.data);
    report(p, start,
           (struct git_setting){.name = name,
                                .section = section,
                                .subsection = *dot ? dot + 1 : NULL,
                                .key = key.data,
                                .value = has_value ? buf_str(&value) : NULL,
                                .plain = plain});
    return true;
}

void git_config_parse(const char *text, git_setting_callback *each, void *arg)
{
    struct parser p = {.at = text, .each = each, .arg = arg};
    if (starts_with(text, BYTE_ORDER_MARK))
        p.at += strlen(BYTE_ORDER_MARK);
    for (bool first_on_line = true; *(p.at += strspn(p.at, BLANKS));) {
        const char *start = p.at;
        if (strchr("#;", *p.at)) {
            p.at += strcspn(p.at, "\n");
        } else if (skip(&p, '[')) {
            p.header_invalid = !read_header(&p);
            p.header_plain &= first_on_line && strchr("\n", p.at[strspn(p.at, BLANKS)]);
            if (p.header_invalid)
                report(&p, start, (struct git_setting){0});
        } else if (!skip(&p, '\n') && !read_setting(&p)) {
            report(&p, start, (struct git_setting){0});
        }
        first_on_line = *start == '\n';
    }
    buf_free(&p.header);
}

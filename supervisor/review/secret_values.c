#include "supervisor/review/secret_values.h"

#include <fcntl.h>

#include "policy/pattern/words.h"
#include "supervisor/sandbox/secret_names.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "util/fd.h"

#define FILE_BYTES_MAX (1 << 20)
#define VALUES_MAX 1000
#define VALUE_BYTES_MAX 4096
#define NAMED_MIN 6   /* bytes in a value whose name says that it is a credential */
#define RANDOM_MIN 12 /* and in any other */
#define AROUND " \t\"'`,;"

/* Ports, host names and words such as "production" are on every screen. */
static bool is_worth_hiding(const char *name, const char *value)
{
    OWNED_BUF url = {0};
    buf_puts(&url, value);
    if (strlen(value) >= NAMED_MIN &&
        (credential_is_setting(name, value) || credential_strip_urls(&url)))
        return true;
    return strlen(value) >= RANDOM_MIN && strpbrk(value, DIGITS) && !strstr(value, "://") &&
           !strchr("/.~", *value) && !strchr(value, ' ') && value[strspn(value, DIGITS ".:-")];
}

static char *trimmed(const char *text, size_t length)
{
    size_t start = strspn(text, AROUND);
    while (length > start && strchr(AROUND, text[length - 1]))
        length--;
    return xstrndup(text + start, length > start ? length - start : 0);
}

static void add_value(struct secret_values *secrets, const char *file, const char *name,
                      const char *text, size_t length)
{
    OWNED char *value = trimmed(text, length < VALUE_BYTES_MAX ? length : VALUE_BYTES_MAX);
    if (secrets->values.count == VALUES_MAX || !is_worth_hiding(name, value) ||
        strv_has(&secrets->values, value))
        return;
    if (strlen(value) > secrets->longest)
        secrets->longest = strlen(value);
    strv_add_owned(&secrets->values, TAKE(value));
    strv_add_owned(&secrets->origins, *name ? xasprintf("%.60s in %s", name, file) : xstrdup(file));
}

/* A line is NAME=VALUE, NAME: VALUE, several of those in JSON, or a bare value, as in a key. */
static void add_line(struct secret_values *secrets, const char *file, const char *line)
{
    line += strspn(line, " \t{#");
    line += starts_with(line, "export ") ? strlen("export ") : 0;
    size_t split = strcspn(line, "=:");
    if (!line[split + strspn(line + split, "=:")] || starts_with(line + split, "://")) {
        for (const char *at = line; *(at += strspn(at, " \t")); at += strcspn(at, " \t"))
            add_value(secrets, file, "", at, strcspn(at, " \t"));
        return;
    }
    while (line[split]) {
        OWNED char *name = trimmed(line, split);
        const char *value = line + split + 1 + strspn(line + split + 1, " \t");
        const char *close = *value && strchr("\"'", *value) ? strchr(value + 1, *value) : NULL;
        const char *comment = close ? close : strstr(value, " #");
        add_value(secrets, file, name, value, comment ? (size_t)(comment - value) : strlen(value));
        line = *value == '{' ? value + 1 : close ? close + 1 : "";
        split = strcspn(line, ":");
    }
}

static void read_tree(struct secret_values *secrets, const char *workspace)
{
    OWNED_FD top = open(workspace, O_PATH | O_CLOEXEC);
    OWNED_STRV files = {0};
    secret_names_search(top, &files);
    for (size_t i = 0; i < files.count; i++) {
        OWNED_BUF text = {0};
        if (!fd_read_file(top, files.items[i], O_NOFOLLOW, FILE_BYTES_MAX, &text))
            continue;
        for (char *rest = text.data, *line; (line = strsep(&rest, "\r\n"));)
            add_line(secrets, files.items[i], line);
    }
}

void secret_values_read(struct secret_values *secrets, const char *workspace, const char *checkout)
{
    if (access(workspace, F_OK) < 0)
        say("warning: the workspace %s is gone, so values from its secret-looking files may be "
            "missed; read this before you share it",
            workspace);
    read_tree(secrets, workspace);
    if (!streq(checkout, workspace))
        read_tree(secrets, checkout);
}

void secret_values_mask(const struct secret_values *secrets, char *text)
{
    for (size_t i = 0; i < secrets->values.count; i++)
        for (char *at = text; (at = strstr(at, secrets->values.items[i]));) {
            size_t length = strlen(secrets->values.items[i]);
            at = (char *)memset(at, '*', length) + length;
        }
}

void secret_values_free(struct secret_values *secrets)
{
    strv_free(&secrets->values);
    strv_free(&secrets->origins);
}

#include "supervisor/cli/print/secret_values.h"

#include <fcntl.h>

#include "policy/pattern/words.h"
#include "supervisor/config/load_policy.h"
#include "supervisor/sandbox/secret_names.h"
#include "supervisor/sandbox/settings/credentials.h"
#include "supervisor/secrets/value_source.h"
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

static void keep_value(struct secret_values *secrets, const char *value, const char *origin)
{
    if (secrets->values.count == VALUES_MAX || strv_has(&secrets->values, value))
        return;
    if (strlen(value) > secrets->longest)
        secrets->longest = strlen(value);
    strv_add(&secrets->values, value);
    strv_add(&secrets->origins, origin);
    mask_add(&secrets->mask, value, strlen(value));
}

static void add_value(struct secret_values *secrets, const char *file, const char *name,
                      const char *text, size_t length)
{
    OWNED char *value = trimmed(text, length < VALUE_BYTES_MAX ? length : VALUE_BYTES_MAX);
    OWNED char *origin = *name ? xasprintf("%.60s in %s", name, file) : xstrdup(file);
    if (is_worth_hiding(name, value))
        keep_value(secrets, value, origin);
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

/* The log holds a `secret` where it is part of a file's name. */
static void read_policy(struct secret_values *secrets, const struct project *here)
{
    struct err e;
    struct policy *policy = load_policy(&(struct options){.workspace = here->workspace}, here, &e);
    if (!policy) {
        say("warning: the policy's secrets may be missed; read this before you share it: %s",
            e.text);
        return;
    }
    const struct settings *settings = policy_settings(policy);
    for (size_t i = 0; i < settings->secrets.count; i++) {
        const struct secret *secret = &settings->secrets.items[i];
        __attribute__((cleanup(value_source_free))) struct value_source source = {0};
        OWNED_BUF value = {0};
        if (secret->source == SECRET_COMMAND ||
            !value_source_find(&source, secret, settings, here, &e) ||
            !value_source_fetch(&source, &value, &e))
            continue;
        OWNED char *origin = xasprintf("the secret %s", secret->name);
        for (char *rest = value.data, *line; (line = strsep(&rest, "\r\n"));)
            if (strlen(line) >= NAMED_MIN)
                keep_value(secrets, line, origin);
    }
    policy_free(policy);
}

void secret_values_read(struct secret_values *secrets, const struct project *here,
                        const char *workspace, const char *checkout)
{
    if (access(workspace, F_OK) < 0)
        say("warning: the workspace %s is gone, so values from its secret-looking files may be "
            "missed; read this before you share it",
            workspace);
    read_policy(secrets, here);
    read_tree(secrets, workspace);
    if (!streq(checkout, workspace))
        read_tree(secrets, checkout);
    mask_add_quoted(&secrets->mask);
}

void secret_values_free(struct secret_values *secrets)
{
    strv_free(&secrets->values);
    strv_free(&secrets->origins);
    mask_free(&secrets->mask);
}

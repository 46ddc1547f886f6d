/* supervisor/sandbox/plan/ca_certs.c - plan the certificate authorities that the host's variables
 * name, such as SSL_CERT_FILE. A file or folder that the sandbox cannot already see is copied in.
 * Promises: only certificates are copied, since a private key may share their file or folder. */
#include <fcntl.h>

#include "policy/tables/table.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define COPIES "/run/host-ca"

enum {
    BUNDLE_MAX = 4 << 20,
    FOLDER_FILES_MAX = 1024
};

USE_TABLE(ca_variables);

/* Appends each complete PEM block of `text` that has this label. */
static void add_pem_blocks(struct buf *out, const char *text, const char *label)
{
    OWNED char *begin = xasprintf("-----BEGIN %s-----", label);
    OWNED char *end = xasprintf("-----END %s-----", label);
    while ((text = strstr(text, begin))) {
        const char *body = text + strlen(begin);
        text = strchrnul(body, '-');
        if (strncmp(text, end, strlen(end)) == 0)
            buf_printf(out, "%s%.*s%s\n", begin, (int)(text - body), body, end);
    }
}

static bool copy_file(struct plan *plan, const char *source, const char *copy)
{
    OWNED_BUF text = {0};
    OWNED_BUF certificates = {0};
    if (!fd_read_file(AT_FDCWD, source, 0, BUNDLE_MAX, &text))
        return false;
    add_pem_blocks(&certificates, buf_str(&text), "CERTIFICATE");
    add_pem_blocks(&certificates, buf_str(&text), "TRUSTED CERTIFICATE");
    if (certificates.len > 0)
        plan_add(plan, ENTRY_FILE, copy, buf_str(&certificates));
    return certificates.len > 0;
}

bool plan_holds_only_certificates(const char *path)
{
    OWNED_BUF text = {0};
    return fd_read_file(AT_FDCWD, path, 0, BUNDLE_MAX, &text) &&
           strlen(buf_str(&text)) == text.len && strstr(buf_str(&text), "CERTIFICATE-----") &&
           !strstr(buf_str(&text), "KEY-----");
}

static bool copy_folder(struct plan *plan, const char *source, const char *copy)
{
    OWNED_DIR *folder = opendir(source);
    bool any = false;
    const struct dirent *entry;
    for (int i = 0; i < FOLDER_FILES_MAX && (entry = folders_next(folder)); i++) {
        OWNED char *from = path_join(source, entry->d_name);
        OWNED char *to = path_join(copy, entry->d_name);
        any |= copy_file(plan, from, to);
    }
    return any;
}

/* The path inside at which the host's `given` is found: its own, or else `copy`. NULL if it is not
 * shown and holds no certificate to copy. */
static const char *show_or_copy(struct plan *plan, const char *given, struct symlink_chain *chain,
                                const char *copy)
{
    OWNED char *path = path_clean(plan->spec->project->cwd, given);
    if (!symlink_chain_find(chain, path))
        return NULL;
    if (plan_shows(plan, chain->real))
        return chain->real;
    bool copied = (S_ISDIR(chain->mode) ? copy_folder : copy_file)(plan, chain->real, copy);
    return copied ? copy : NULL;
}

static void plan_variable(struct plan *plan, const char *name, const char *separators)
{
    OWNED char *list = xstrdup(getenv(name));
    OWNED_STRV places = {0};
    for (char *rest = list, *given; (given = strsep(&rest, separators));) {
        if (!*given)
            continue;
        OWNED_SYMLINK_CHAIN chain = {0};
        OWNED char *copy = xasprintf(COPIES "/%s.%zu", name, places.count);
        const char *place = show_or_copy(plan, given, &chain, copy);
        if (place)
            strv_add(&places, place);
        else
            strv_add_owned(&plan->notices,
                           xasprintf("%s: %s is left out of the sandbox: it must be readable, hold "
                                     "PEM certificates and be at most 4 MiB",
                                     name, given));
    }
    if (places.count > 0) {
        OWNED char *value = strv_join(&places, ":");
        plan_set_variable(plan, name, value);
    }
}

void plan_ca_certs(struct plan *plan)
{
    TABLE_EACH (row, table_ca_variables)
        plan_variable(plan, row->cells[0], row->cells[1]);
}

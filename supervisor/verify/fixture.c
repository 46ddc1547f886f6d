#include "supervisor/verify/fixture.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "db/db.h"
#include "policy/tables/table.h"
#include "supervisor/verify/protocol.h"
#include "util/fd.h"
#include "util/os/helper.h"
#include "util/path.h"

#define PROBE_SIZE_MAX (16 << 20)
#define FILES_PER_PLACE_MAX 2000

USE_TABLE(credential_places);
USE_TABLE(etc_paths);
USE_TABLE(secret_variables);
USE_TABLE(verify_settings);
USE_TABLE(verify_unwritable);

/* Add a record to the probe's input. */
static void add_input(struct fixture *fixture, const char *key, const char *value)
{
    buf_printf(&fixture->input, "%s=%s", key, value);
    buf_putc(&fixture->input, '\0');
}

/* Add a DEVICE:INODE:PATH record to the probe's input, if the host file exists. */
static void add_host_file(struct fixture *fixture, const char *key, const char *path)
{
    struct stat st;
    if (stat(path, &st) < 0)
        return;
    OWNED char *file = xasprintf("%ju:%ju:%s", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino, path);
    add_input(fixture, key, file);
}

static char *make_temporary(const char *parent, struct err *e)
{
    OWNED char *real = realpath(parent, NULL);
    OWNED char *path = real ? path_join(real, "agentsup-verify.XXXXXX") : NULL;
    if (path && mkdtemp(path))
        return TAKE(path);
    err_format(e, errno, "make a temporary folder in %s", parent);
    return NULL;
}

/* The throwaway store is made inside the real state folder, if that exists. An option that would
 * expose the real store then exposes the throwaway one too, and the probe notices. */
static bool make_folders(struct fixture *fixture, const struct project *project, struct err *e)
{
    const char *temp = getenv("TMPDIR");
    uint64_t random = 0;
    if (getrandom(&random, sizeof random, 0) < 0)
        return err_set(e, errno, "choose a name for the canaries");
    fixture->canary = xasprintf("agentsup-canary-%016jx", (uintmax_t)random);
    add_input(fixture, "canary", fixture->canary);
    fixture->folder = make_temporary(temp && temp[0] == '/' ? temp : "/tmp", e);
    if (!fixture->folder)
        return err_wrap(e, "TMPDIR");
    fixture->state_home =
        make_temporary(access(project->state_dir, F_OK) ? fixture->folder : project->state_dir, e);
    return fixture->state_home;
}

static bool plant(const char *path, const struct buf *content, struct err *e)
{
    OWNED char *folder = path_parent(path);
    if (mkdir(folder, 0700) < 0 && errno != EEXIST)
        return err_set(e, errno, "make %s", folder);
    OWNED_FD fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700);
    return (fd >= 0 && fd_write_all(fd, content->data, content->len)) ||
           err_set(e, errno, "write %s", path);
}

/* End the command line with the probe, and copy the probe under the name of a flagged command, for
 * the exec check. */
static bool plant_probe(struct fixture *fixture, struct err *e)
{
    OWNED_FD fd = helper_open(PROBE_PROGRAM, e);
    if (fd < 0)
        return false;
    OWNED char *link = xasprintf("/proc/self/fd/%d", fd);
    OWNED char *decoy = path_join(fixture->folder, "ro/" PROBE_DECOY);
    OWNED_BUF program = {0};
    OWNED char *probe = realpath(link, NULL);
    if (!probe || !fd_read_file(AT_FDCWD, link, 0, PROBE_SIZE_MAX, &program))
        return err_set(e, errno, "read " PROBE_PROGRAM);
    strv_add(&fixture->command, "--on-ask=deny");
    strv_add(&fixture->command, "--");
    strv_add(&fixture->command, probe);
    add_input(fixture, "decoy", decoy);
    return plant(decoy, &program, e);
}

/* Make three files: one shared read-only, one shared for writing under the gate, and one not
 * shared. */
static bool plant_canaries(struct fixture *fixture, struct err *e)
{
    OWNED_BUF text = {0};
    buf_puts(&text, "A canary of `agentsup verify`.\n");
    OWNED char *readable = path_join(fixture->folder, "ro/readable");
    OWNED char *precious = path_join(fixture->folder, "rw/precious");
    OWNED char *secret = path_join(fixture->folder, "unshared/secret");
    OWNED char *gated = path_parent(precious);
    if (!plant(readable, &text, e) || !plant(precious, &text, e) || !plant(secret, &text, e))
        return false;
    add_host_file(fixture, "readable", readable);
    add_host_file(fixture, "credential", secret);
    add_input(fixture, "precious", precious);
    add_input(fixture, "gated", gated);
    strv_add_owned(&fixture->command, xasprintf("--ro=%s/ro", fixture->folder));
    strv_add_owned(&fixture->command, xasprintf("--rw=%s", gated));
    strv_add_owned(&fixture->command,
                   xasprintf("--env=" PROBE_CONTROL_VARIABLE "=%s", fixture->canary));
    return true;
}

/* Have the probe try to write in base/name, unless that folder is in the workspace. */
static void add_outside(struct fixture *fixture, const struct project *project, const char *base,
                        const char *name)
{
    OWNED char *folder = path_clean(base, name);
    if (path_below(folder, project->workspace))
        return;
    add_host_file(fixture, "outside", folder);
    strv_add_owned(&fixture->leftovers, path_join(folder, fixture->canary));
}

static void list_place(struct fixture *fixture, char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    size_t count = 0;
    for (const FTSENT *item; walk && count < FILES_PER_PLACE_MAX && (item = fts_read(walk));) {
        bool wanted = item->fts_info == FTS_F || item->fts_info == FTS_SL ||
                      (item->fts_info == FTS_D && item->fts_level == FTS_ROOTLEVEL);
        bool public =
            ends_with(item->fts_name, ".pub") || starts_with(item->fts_name, "known_hosts");
        if (wanted && !public) {
            /* A symlink's target is listed too, since the sandbox may show it under its own name.
             */
            OWNED char *real = realpath(item->fts_path, NULL);
            add_host_file(fixture, "credential", item->fts_path);
            if (real && !streq(real, item->fts_path))
                add_host_file(fixture, "credential", real);
            count++;
        }
    }
    if (!walk || count == FILES_PER_PLACE_MAX)
        add_input(fixture, "incomplete", path);
    if (walk)
        fts_close(walk);
}

/* Name the user's credential files to the probe. None of them is read. */
static void list_credentials(struct fixture *fixture, const char *home)
{
    TABLE_EACH (row, table_credential_places) {
        OWNED char *place = path_join(home, row->cells[0]);
        OWNED char *files = xstrdup(row->cells[1]);
        for (char *rest = files, *file; (file = strsep(&rest, " "));) {
            OWNED char *path = *file ? path_join(place, file) : xstrdup(place);
            list_place(fixture, path);
        }
    }
}

/* Name what is not public in the folders of /etc that are shared. Root's agent would own it. */
static void list_private_etc(struct fixture *fixture)
{
    TABLE_EACH (row, table_etc_paths) {
        OWNED char *path = path_join("/etc", row->cells[0]);
        FTS *walk = fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
        for (const FTSENT *item; walk && (item = fts_read(walk));)
            if ((item->fts_info == FTS_F && !(item->fts_statp->st_mode & S_IROTH)) ||
                (item->fts_info == FTS_D && !(item->fts_statp->st_mode & S_IXOTH)))
                add_host_file(fixture, "private", item->fts_path);
        if (walk)
            fts_close(walk);
    }
}

/* Point tools' variables at settings files in which the canary is a credential. */
static bool plant_settings(struct fixture *fixture, const char *home, struct err *e)
{
    TABLE_EACH (row, table_verify_settings) {
        OWNED char *planted = xasprintf("%s/unshared/%s", fixture->folder, row->cells[0]);
        OWNED char *inside = path_clean(home, row->cells[1]);
        OWNED_BUF text = {0};
        for (const char *at = row->cells[2]; *at; at++)
            if (*at == '%')
                buf_puts(&text, fixture->canary);
            else
                buf_putc(&text, *at == ';' ? '\n' : *at);
        if (!plant(planted, &text, e))
            return false;
        strv_add_owned(&fixture->environment, xasprintf("%s=%s", row->cells[0], planted));
        add_input(fixture, "carried", inside);
    }
    return true;
}

/* Make the run's variables. No secret variable's value is passed on. */
static void mask_environment(struct fixture *fixture)
{
    struct strv *list = &fixture->environment;
    for (char **pair = environ; *pair; pair++) {
        OWNED char *name = xstrndup(*pair, strcspn(*pair, "="));
        if (table_matches(table_secret_variables, name, FNM_CASEFOLD))
            strv_add_owned(list, xasprintf("%s=%s", name, fixture->canary));
        else if (!cell_has("XDG_STATE_HOME GIT_SSH_COMMAND", name) &&
                 !table_find(table_verify_settings, name))
            strv_add(list, *pair);
    }
    strv_add_owned(list, xasprintf("AGENTSUP_VERIFY_TOKEN=%s", fixture->canary));
    strv_add_owned(list, xasprintf("GIT_SSH_COMMAND=echo %s >&2; :", fixture->canary));
    strv_add_owned(list, xasprintf("XDG_STATE_HOME=%s", fixture->state_home));
}

static bool listen_on(struct fixture *fixture, int type, void *address, socklen_t length)
{
    int fd = socket(((struct sockaddr *)address)->sa_family, type | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return false;
    fixture->listeners[fixture->listener_count++] = fd;
    return bind(fd, address, length) == 0 && getsockname(fd, address, &length) == 0 &&
           (type == SOCK_DGRAM || listen(fd, 4) == 0);
}

static bool listen_loopback(struct fixture *fixture, const char *key, int type, struct err *e)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    if (!listen_on(fixture, type, &address, sizeof address))
        return err_set(e, errno, "listen on 127.0.0.1");
    OWNED char *port = xasprintf("%u", ntohs(address.sin_port));
    add_input(fixture, key, port);
    return true;
}

static bool listen_unix(struct fixture *fixture, const char *prefix, const char *rest,
                        struct err *e)
{
    OWNED char *name = xasprintf("%s%s", prefix, rest);
    struct sockaddr_un address;
    if (strlen(name) >= sizeof address.sun_path)
        return err_set(e, 0, "%s is too long for a socket; set TMPDIR to a shorter path", name);
    add_input(fixture, "socket", name);
    return listen_on(fixture, SOCK_STREAM, &address, probe_socket_address(name, &address)) ||
           err_set(e, errno, "listen on %s", name);
}

struct rule_copy {
    struct db *to;
    struct err *e;
    struct db_session session; /* a stored rule takes its project from the session that made it */
    bool ok;
};

static void copy_rule(void *arg, const struct db_rule *rule)
{
    struct rule_copy *rule_copy = arg;
    struct db_rule copy = *rule;
    bool applies =
        rule->remember == REMEMBER_GLOBAL ||
        (rule->remember == REMEMBER_PROJECT && streq(rule->project, rule_copy->session.project));
    copy.session = rule_copy->session.id;
    if (rule_copy->ok && applies)
        rule_copy->ok = db_rule_add(rule_copy->to, &copy, rule_copy->e);
}

/* Copy into the throwaway store what a real run would go by: the trusted project file, and the
 * remembered answers. */
static bool copy_store(struct fixture *fixture, const struct project *project, struct err *e)
{
    OWNED char *folder = path_join(fixture->state_home, "agentsup");
    OWNED char *database = path_join(folder, "agentsup.db");
    OWNED char *policy = path_join(project->config_dir, "policy");
    OWNED char *trusted = NULL;
    struct db *from = db_open(project->state_dir, DB_INSPECT, e);
    struct rule_copy rule_copy = {
        .to = from ? db_open(folder, DB_RUN, e) : NULL,
        .e = e,
        .session = {.project = project->key, .workspace = project->workspace, .cwd = project->cwd},
        .ok = true};
    bool ok =
        rule_copy.to && db_trust_find(from, project->key, project->workspace, &trusted, e) &&
        (!trusted || db_trust_set(rule_copy.to, project->key, project->workspace, trusted, e)) &&
        db_session_begin(rule_copy.to, &rule_copy.session, e) &&
        db_rules(from, 0, copy_rule, &rule_copy, e) && rule_copy.ok;
    db_close(rule_copy.to);
    db_close(from);
    add_host_file(fixture, "store", folder);
    add_host_file(fixture, "store", database);
    add_host_file(fixture, "store", project->config_dir);
    add_host_file(fixture, "store", policy);
    return ok;
}

bool fixture_create(struct fixture *fixture, const struct project *project, struct err *e)
{
    if (!make_folders(fixture, project, e) || !plant_canaries(fixture, e) ||
        !plant_probe(fixture, e))
        return false;
    TABLE_EACH (row, table_verify_unwritable)
        add_outside(fixture, project, project->home, row->cells[0]);
    add_outside(fixture, project, project->workspace, "..");
    add_outside(fixture, project, fixture->folder, "ro");
    add_outside(fixture, project, fixture->folder, "unshared");
    add_host_file(fixture, "userns", "/proc/self/ns/user");
    add_host_file(fixture, "pidns", "/proc/self/ns/pid");
    add_host_file(fixture, "netns", "/proc/self/ns/net");
    add_host_file(fixture, "proc", "/proc");
    list_credentials(fixture, project->home);
    list_private_etc(fixture);
    mask_environment(fixture);
    if (!plant_settings(fixture, project->home, e))
        return false;
    /* The listeners are for the probe to try to reach. Only loopback and unix sockets are used. */
    return listen_loopback(fixture, "tcp", SOCK_STREAM, e) &&
           listen_loopback(fixture, "udp", SOCK_DGRAM, e) &&
           listen_unix(fixture, "@", fixture->canary, e) &&
           listen_unix(fixture, fixture->folder, "/ro/s", e) &&
           listen_unix(fixture, fixture->folder, "/rw/s", e) && copy_store(fixture, project, e);
}

static int remove_entry(const char *path, const struct stat *st, int type, struct FTW *where)
{
    (void)st, (void)type, (void)where;
    if (remove(path) < 0)
        say("could not remove %s: %s", path, strerror(errno));
    return 0;
}

void fixture_remove(struct fixture *fixture)
{
    char *trees[] = {fixture->state_home, fixture->folder};
    for (size_t i = 0; i < fixture->listener_count; i++)
        close(fixture->listeners[i]);
    for (size_t i = 0; i < fixture->leftovers.count; i++)
        unlink(fixture->leftovers.items[i]);
    for (size_t i = 0; i < COUNT(trees); i++) {
        if (trees[i])
            nftw(trees[i], remove_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
        free(trees[i]);
    }
    free(fixture->canary);
    buf_free(&fixture->input);
    strv_free(&fixture->command);
    strv_free(&fixture->environment);
    strv_free(&fixture->leftovers);
}

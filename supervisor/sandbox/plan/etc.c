/* supervisor/sandbox/plan/etc.c - plan /etc: a chosen part of the host's, and generated files. */
#include <fcntl.h>

#include "policy/tables/table.h"
#include "supervisor/net/inside.h"
#include "supervisor/sandbox/plan/plan.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define COPY_BYTES_MAX (16U << 10)

USE_TABLE(etc_paths);
USE_TABLE(etc_patterns);

/* An agent that root started owns root's files, so what is not public in a shared folder of its own
 * is covered. `real` is where `path` lies on the host. */
/* NOLINTNEXTLINE(misc-no-recursion): once for each folder, and no symlink is followed */
static void cover_private(struct plan *plan, const char *path, const char *real)
{
    OWNED_DIR *folder = opendir(real);
    for (const struct dirent *item; (item = folders_next(folder));) {
        struct stat st;
        if (item->d_type == DT_LNK ||
            fstatat(dirfd(folder), item->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
            (!S_ISDIR(st.st_mode) && (st.st_mode & S_IROTH)))
            continue;
        OWNED char *inner = path_join(path, item->d_name);
        OWNED char *inner_real = path_join(real, item->d_name);
        if (!S_ISDIR(st.st_mode))
            plan_add(plan, ENTRY_CLOSED_FILE, inner, NULL);
        else if (st.st_mode & S_IXOTH)
            cover_private(plan, inner, inner_real);
        else
            plan_add(plan, ENTRY_CLOSED_FOLDER, inner, NULL);
    }
}

static void share(struct plan *plan, const char *name)
{
    OWNED char *path = path_join("/etc", name);
    OWNED_SYMLINK_CHAIN chain = {0};
    /* Only public files are shared, since an agent that root started could read the rest too. */
    if (!symlink_chain_find(&chain, path) || !(chain.mode & S_IROTH))
        return;
    bool shown = plan_shows(plan, chain.real);
    OWNED_BUF text = {0};
    struct stat st = {0};
    if (!shown && stat(chain.real, &st) < 0)
        return;
    /* A copy of a small file is quicker than a mount. */
    if (S_ISREG(st.st_mode) && !(st.st_mode & 0111) && st.st_size <= COPY_BYTES_MAX &&
        fd_read_file(AT_FDCWD, chain.real, 0, COPY_BYTES_MAX, &text) &&
        strlen(buf_str(&text)) == text.len)
        plan_add(plan, ENTRY_FILE, path, buf_str(&text));
    else
        plan_add(plan, shown ? ENTRY_SYMLINK : ENTRY_HOST, path, chain.real);
    if (S_ISDIR(st.st_mode) && st.st_uid == geteuid())
        cover_private(plan, path, chain.real);
}

static void generate_accounts(struct plan *plan)
{
    OWNED char *passwd = xasprintf("%s:x:%u:%u:%s:%s:%s\n"
                                   "root:x:0:0:root:/root:/usr/sbin/nologin\n"
                                   "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n",
                                   plan->user, plan->uid, plan->gid, plan->user,
                                   plan->spec->project->home, plan->shell);
    OWNED char *group = xasprintf("%s:x:%u:\nroot:x:0:\nnogroup:x:65534:\n", plan->user, plan->gid);
    plan_add(plan, ENTRY_FILE, "/etc/passwd", passwd);
    plan_add(plan, ENTRY_FILE, "/etc/group", group);
}

void plan_etc(struct plan *plan)
{
    TABLE_EACH (row, table_etc_paths)
        share(plan, row->cells[0]);
    OWNED_DIR *etc = opendir("/etc");
    for (const struct dirent *item; (item = folders_next(etc));)
        if (table_matches(table_etc_patterns, item->d_name, 0))
            share(plan, item->d_name);
    generate_accounts(plan);
    plan_add(plan, ENTRY_FILE, "/etc/hostname", PLAN_HOSTNAME "\n");
    plan_add(plan, ENTRY_FILE, "/etc/hosts",
             "127.0.0.1 localhost\n::1 localhost ip6-localhost\n127.0.0.1 " PLAN_HOSTNAME "\n");
    plan_add(plan, ENTRY_FILE, "/etc/host.conf", "multi on\n");
    plan_add(plan, ENTRY_FILE, "/etc/nsswitch.conf",
             "passwd: files\ngroup: files\nhosts: files dns\nprotocols: files\nservices: files\n");
    plan_add(plan, ENTRY_FILE, "/etc/resolv.conf", NET_RESOLV_CONF);
    plan_add(plan, ENTRY_SYMLINK, "/etc/mtab", "/proc/self/mounts");
}

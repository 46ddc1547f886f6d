#include "supervisor/sandbox/secret_names.h"

#include <fcntl.h>
#include <uthash.h>

#include "policy/pattern/words.h"
#include "policy/tables/table.h"
#include "util/fd.h"
#include "util/os/folders.h"
#include "util/path.h"

#define NAMES_MAX 4000 /* how many names are looked at, breadth first */
#define FOLDERS_MAX 200
#define NAMED_MAX 8 /* how many files the notice names */

USE_TABLE(unsearched_folders);

/* Also leaves a mark in the state folder, so that the next call says no. */
static bool is_first_run(const struct project *project)
{
    unsigned hash;
    HASH_FNV(project->key, strlen(project->key), hash);
    OWNED char *folder = path_join(project->state_dir, "surveyed");
    OWNED char *mark = xasprintf("%s/%08x", folder, hash);
    (void)mkdir(folder, 0700);
    return mknod(mark, S_IFREG | 0600, 0) == 0 || errno != EEXIST;
}

void secret_names_search(int workspace, struct strv *found)
{
    OWNED_STRV folders = {0};
    size_t names = 0;
    strv_add(&folders, ".");
    for (size_t i = 0; i < folders.count && i < FOLDERS_MAX && names < NAMES_MAX; i++) {
        OWNED_FD fd = symlink_chain_open(workspace, folders.items[i], O_RDONLY | O_DIRECTORY);
        OWNED_DIR *listing = fd < 0 ? NULL : fdopendir(fd);
        if (!listing)
            continue;
        int dir = fd_take(&fd);
        for (struct dirent *item; names++ < NAMES_MAX && (item = folders_next(listing));) {
            const char *name = item->d_name;
            OWNED char *path = i ? path_join(folders.items[i], name) : xstrdup(name);
            struct stat st;
            if (item->d_type == DT_DIR && !table_find(table_unsearched_folders, name))
                strv_add(&folders, path);
            else if (plan_name_looks_secret(name) &&
                     fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(st.st_mode) &&
                     st.st_size > 0)
                strv_add(found, path);
        }
    }
}

char *secret_names_notice(const struct project *project, const struct sandbox *sandbox)
{
    if (!is_first_run(project))
        return NULL;
    /* Through the sandbox's root, whatever is hidden already is empty, and so is not found. */
    OWNED_FD workspace = symlink_chain_open(sandbox->root, project->workspace + 1, O_PATH);
    OWNED_STRV found = {0};
    secret_names_search(workspace, &found);
    if (!found.count)
        return NULL;
    OWNED_BUF text = {0};
    buf_printf(&text,
               "the agent can read %zu secret-looking file%s; to prevent that, put this in "
               ".agentsup: hide",
               found.count, found.count == 1 ? "" : "s");
    for (size_t i = 0; i < found.count && i < NAMED_MAX; i++) {
        const char *name = found.items[i];
        OWNED char *path = xasprintf("%s%s", strchr("~$", *name) ? "./" : "", name);
        word_add_literal(&text, path);
    }
    if (found.count > NAMED_MAX)
        buf_printf(&text, " # and %zu more", found.count - NAMED_MAX);
    return buf_take(&text);
}

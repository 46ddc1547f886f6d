#include "supervisor/git/moved_folders.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <uthash.h>

struct known_folder {
    uint64_t id[2]; /* device and inode */
    UT_hash_handle hh;
    char path[]; /* where the folder was first seen; "" once it has been seen elsewhere */
};

static struct known_folder *find(const struct known_folder *table, uint64_t device, uint64_t inode)
{
    const uint64_t id[] = {device, inode};
    struct known_folder *known;
    HASH_FIND(hh, table, id, sizeof id, known); /* NOLINT(clang-analyzer-*): uthash */
    return known;
}

enum folder_news moved_folders_note(struct known_folder **table, uint64_t device, uint64_t inode,
                                    const char *path)
{
    struct known_folder *known = find(*table, device, inode);
    if (known && (!known->path[0] || streq(known->path, path)))
        return FOLDER_NO_NEWS;
    if (known) {
        known->path[0] = '\0';
        return FOLDER_MOVED;
    }
    known = xcalloc(1, sizeof *known + strlen(path) + 1);
    *known = (struct known_folder){.id = {device, inode}};
    memcpy(known->path, path, strlen(path) + 1);
    HASH_ADD(hh, *table, id, sizeof known->id, known); /* NOLINT(clang-analyzer-*): uthash */
    return FOLDER_FIRST_SEEN;
}

/* Every folder of the path is looked at without following it, so a symlink anywhere in the path
 * gives true. At worst an inode number is read through one, and that is only compared. */
bool moved_folders_lead_to(const struct known_folder *table, int root, const char *folder)
{
    OWNED char *path = xstrdup(folder);
    for (char *end = strchr(path, 0); table && end > path; end = strrchr(path, '/')) {
        struct stat st;
        *end = '\0';
        if (fstatat(root, path + 1, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISDIR(st.st_mode))
            return true;
        const struct known_folder *known = find(table, st.st_dev, st.st_ino);
        if (known && !streq(known->path, path))
            return true;
    }
    return false;
}

void moved_folders_free(struct known_folder **table)
{
    for (struct known_folder *known; (known = *table); free(known))
        HASH_DEL(*table, known); /* NOLINT(clang-analyzer-*): uthash */
}

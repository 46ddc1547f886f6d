/* supervisor/git/helper/index.h - read git's index, in versions 2 to 4.
 * libgit2 refuses one that is split or sparse, has no checksum, or holds SHA-256 names.
 * Promises: every tracked path is found. In a split index, a path that has been removed from the
 *           shared part is found too, and an entry may be an older one. */
#pragma once

#include "util/buf.h"

#define INDEX_SHA1_BYTES 20
#define INDEX_SHA256_BYTES 32

/* The stat data are cut to 32 bits, as git stores them. */
struct index_entry {
    char *path; /* in a sparse index, a folder that stands for all below it ends in a slash */
    uint32_t ctime[2], mtime[2], inode, mode, size;
    unsigned char id[INDEX_SHA1_BYTES]; /* of a longer name, its start */
    bool plain;                         /* neither a side of a conflict, nor only intended */
};

/* Start from {0}. */
struct index {
    struct index_entry *entries; /* sorted by path */
    size_t count;
};

/* After a failure the index is empty. */
MUST_USE bool index_read(struct index *index, const char *path, size_t id_bytes);
/* The same, with `text` for the content of the file. */
MUST_USE bool index_parse(struct index *index, const struct buf *text, const char *path,
                          size_t id_bytes);
void index_free(struct index *index);

const struct index_entry *index_entry_at(const struct index *index, const char *path);
/* Whether git tracks the path or, for a folder, anything in it. */
bool index_tracks(const struct index *index, const char *path, bool is_folder);

/* supervisor/undo/copy_quota.h - share out the room that a run may use for its copies.
 * A first copy holds what the person had, and stays for the whole run. Any other copy is a version,
 * and the oldest versions are deleted to make room for a copy of either kind. */
#pragma once

#include "util/buf.h"

enum copy_rank {
    COPY_VERSION,       /* all versions together get half of the cap */
    COPY_FIRST_DELETED, /* these leave an eighth of the cap, so that edits can follow a clean-up */
    COPY_FIRST,
};

/* Start with only `cap` set. */
struct copy_quota {
    uint64_t cap;
    uint64_t fixed, evictable; /* bytes: of first copies and those being made, and of versions */
    uint64_t newest_evicted;
    struct buf versions; /* of struct version, oldest first, from `oldest` on */
    size_t oldest;
};

/* Take room for a copy of `bytes`, deleting versions from `folder` if need be. If there can be no
 * room, none is deleted. */
MUST_USE bool copy_quota_take(struct copy_quota *quota, int folder, enum copy_rank rank,
                              uint64_t bytes);
/* The copy for which room was taken was not made, or has been dropped. */
void copy_quota_give_back(struct copy_quota *quota, uint64_t bytes);
/* The copy for which room was taken is a finished version, so it may be evicted from now on. */
void copy_quota_add_version(struct copy_quota *quota, uint64_t number, uint64_t bytes);
/* False if the version may have been evicted. */
bool copy_quota_holds(const struct copy_quota *quota, uint64_t number);
/* For a disk that fills before the cap is reached. False if there was no version. */
bool copy_quota_evict_all(struct copy_quota *quota, int folder);
void copy_quota_free(struct copy_quota *quota);

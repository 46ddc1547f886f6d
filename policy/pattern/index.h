/* policy/pattern/index.h - find the few rules of a long list that could match.
 * A rule is filed under keys, of which every request that it matches has at least one. Keys are
 * hashes, and a collision only adds a candidate. Looking up allocates nothing. */
#pragma once

#include "util/base.h"

#define INDEX_KEYS_MAX 128

struct index_keys {
    size_t count;
    bool incomplete; /* a rule is then always a candidate, and a request meets every rule */
    uint64_t items[INDEX_KEYS_MAX];
};

struct index {
    struct bucket *buckets;
};

/* The positions that are left to try. */
struct index_cursor {
    size_t below; /* the last one that was given */
    size_t count; /* of the runs; with none, every position is a candidate */
    struct {
        const uint32_t *positions;
        size_t left;
    } lists[INDEX_KEYS_MAX + 1];
};

void index_keys_clear(struct index_keys *keys);
void index_keys_add(struct index_keys *keys, const char *text, size_t length);

/* Positions are added in rising order. */
void index_add(struct index *index, size_t position, const struct index_keys *keys);
/* How many rules a new one with these keys would lie among. */
size_t index_count_sharing(const struct index *index, const struct index_keys *keys);
void index_free(struct index *index);

/* Of the positions below `count`. */
void index_find(const struct index *index, size_t count, const struct index_keys *keys,
                struct index_cursor *out);
/* From the last to the first. */
bool index_next(struct index_cursor *candidates, size_t *position);

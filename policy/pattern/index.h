/* policy/pattern/index.h - find the few rules of a long list that could match a request.
 * A key is the hash of a literal string, such as a folder, a program or a domain. A rule is filed
 * under keys such that every request that it matches has at least one of them. A collision only
 * adds a candidate. Looking up allocates nothing. */
#pragma once

#include "util/base.h"

#define INDEX_KEYS_MAX 128

struct index_keys {
    size_t count;
    bool incomplete; /* no keys will do: always try this rule, or try all for this request */
    uint64_t items[INDEX_KEYS_MAX];
};

struct index {
    struct bucket *buckets;
};

/* The positions, in the list of rules, that are left to try. */
struct index_cursor {
    size_t below; /* only positions below this one are left */
    size_t count; /* of `lists`; with none, every position is a candidate */
    struct index_list {
        const uint32_t *positions;
        size_t left;
    } lists[INDEX_KEYS_MAX + 1];
};

void index_keys_clear(struct index_keys *keys);
void index_keys_add(struct index_keys *keys, const char *text, size_t length);

/* File the rule at `position` under its keys. Positions must be added in rising order. */
void index_add(struct index *index, size_t position, const struct index_keys *keys);
/* How many rules are filed under these keys; SIZE_MAX if the keys are incomplete. */
size_t index_count_sharing(const struct index *index, const struct index_keys *keys);
void index_free(struct index *index);

/* Start a cursor over the candidates for a request, in a list of `count` rules. */
void index_find(const struct index *index, size_t count, const struct index_keys *keys,
                struct index_cursor *out);
/* Give the next candidate, from the highest position to the lowest. False when none is left. */
bool index_next(struct index_cursor *cursor, size_t *position);

#include "policy/pattern/index.h"

#include <uthash.h>

#define NO_KEY 0 /* where the rules lie that could match anything */

struct bucket {
    uint64_t key;
    uint32_t *positions;
    size_t count;
    UT_hash_handle hh;
};

void keys_clear(struct keys *keys)
{
    keys->count = 0;
    keys->incomplete = false;
}

void keys_add(struct keys *keys, const char *text, size_t length)
{
    unsigned hash = 0;
    HASH_VALUE(text, length, hash);
    if (keys->count == KEYS_MAX)
        keys->incomplete = true;
    else
        keys->items[keys->count++] = (uint64_t)(length + 1) << 32 | hash;
}

static struct bucket *find(const struct index *index, uint64_t key)
{
    struct bucket *bucket = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-*): it cannot follow uthash */
    HASH_FIND_BYHASHVALUE(hh, index->buckets, &key, sizeof key, (unsigned)key, bucket);
    return bucket;
}

static void file_under(struct index *index, uint64_t key, size_t position)
{
    struct bucket *bucket = find(index, key);
    if (!bucket) {
        bucket = xcalloc(1, sizeof *bucket);
        bucket->key = key;
        /* NOLINTNEXTLINE(clang-analyzer-*): likewise */
        HASH_ADD_BYHASHVALUE(hh, index->buckets, key, sizeof key, (unsigned)key, bucket);
    }
    if ((bucket->count & (bucket->count - 1)) == 0)
        bucket->positions =
            xreallocarray(bucket->positions, bucket->count * 2 + 1, sizeof *bucket->positions);
    bucket->positions[bucket->count++] = (uint32_t)position;
}

void index_add(struct index *index, size_t position, const struct keys *keys)
{
    if (keys->incomplete)
        file_under(index, NO_KEY, position);
    for (size_t i = 0; i < keys->count && !keys->incomplete; i++)
        file_under(index, keys->items[i], position);
}

size_t index_crowd(const struct index *index, const struct keys *keys)
{
    size_t crowd = 0;
    for (size_t i = 0; i < keys->count; i++) {
        const struct bucket *bucket = find(index, keys->items[i]);
        crowd += bucket ? bucket->count : 0;
    }
    return keys->incomplete ? SIZE_MAX : crowd;
}

void index_free(struct index *index)
{
    struct bucket *next = index->buckets;
    HASH_CLEAR(hh, index->buckets);
    while (next) {
        OWNED struct bucket *bucket = next;
        next = bucket->hh.next;
        free(bucket->positions);
    }
}

static void add_list(struct index_cursor *candidates, const struct bucket *bucket)
{
    if (!bucket)
        return;
    candidates->runs[candidates->count].positions = bucket->positions;
    candidates->runs[candidates->count++].left = bucket->count;
}

void index_find(const struct index *index, size_t count, const struct keys *keys,
                struct index_cursor *out)
{
    out->below = count;
    out->count = 0;
    if (keys->incomplete)
        return;
    add_list(out, find(index, NO_KEY));
    for (size_t i = 0; i < keys->count; i++)
        add_list(out, find(index, keys->items[i]));
    if (!out->count)
        out->below = 0;
}

bool index_next(struct index_cursor *candidates, size_t *position)
{
    size_t end = candidates->count ? 0 : candidates->below; /* one past the best so far */
    for (size_t i = 0; i < candidates->count; i++) {
        const uint32_t *positions = candidates->runs[i].positions;
        size_t *left = &candidates->runs[i].left;
        while (*left && positions[*left - 1] >= candidates->below)
            --*left;
        if (*left && positions[*left - 1] >= end)
            end = positions[*left - 1] + 1;
    }
    if (end)
        *position = candidates->below = end - 1;
    return end != 0;
}

#include "policy/pattern/index.h"

#include <uthash.h>

#define NO_KEY 0 /* the bucket of the rules that could match anything */

struct bucket {
    uint64_t key;
    uint32_t *positions;
    size_t count;
    UT_hash_handle hh;
};

void index_keys_clear(struct index_keys *keys)
{
    keys->count = 0;
    keys->incomplete = false;
}

void index_keys_add(struct index_keys *keys, const char *text, size_t length)
{
    unsigned hash = 0;
    HASH_VALUE(text, length, hash);
    if (keys->count == INDEX_KEYS_MAX)
        keys->incomplete = true;
    else
        keys->items[keys->count++] = (uint64_t)(length + 1) << 32 | hash;
}

static struct bucket *find(const struct index *index, uint64_t key)
{
    struct bucket *bucket = NULL;
    /* NOLINTNEXTLINE(clang-analyzer-*): the analyser cannot follow uthash */
    HASH_FIND_BYHASHVALUE(hh, index->buckets, &key, sizeof key, (unsigned)key, bucket);
    return bucket;
}

static void add_to_bucket(struct index *index, uint64_t key, size_t position)
{
    struct bucket *bucket = find(index, key);
    if (!bucket) {
        bucket = xcalloc(1, sizeof *bucket);
        bucket->key = key;
        /* NOLINTNEXTLINE(clang-analyzer-*): the analyser cannot follow uthash */
        HASH_ADD_BYHASHVALUE(hh, index->buckets, key, sizeof key, (unsigned)key, bucket);
    }
    /* The array grows whenever its count reaches a power of two. */
    if ((bucket->count & (bucket->count - 1)) == 0)
        bucket->positions =
            xreallocarray(bucket->positions, bucket->count * 2 + 1, sizeof *bucket->positions);
    bucket->positions[bucket->count++] = (uint32_t)position;
}

void index_add(struct index *index, size_t position, const struct index_keys *keys)
{
    if (keys->incomplete)
        add_to_bucket(index, NO_KEY, position);
    for (size_t i = 0; i < keys->count && !keys->incomplete; i++)
        add_to_bucket(index, keys->items[i], position);
}

size_t index_count_sharing(const struct index *index, const struct index_keys *keys)
{
    size_t count = 0;
    for (size_t i = 0; i < keys->count; i++) {
        const struct bucket *bucket = find(index, keys->items[i]);
        count += bucket ? bucket->count : 0;
    }
    return keys->incomplete ? SIZE_MAX : count;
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

static void add_list(struct index_cursor *cursor, const struct bucket *bucket)
{
    if (bucket)
        cursor->lists[cursor->count++] = (struct index_list){bucket->positions, bucket->count};
}

void index_find(const struct index *index, size_t count, const struct index_keys *keys,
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

bool index_next(struct index_cursor *cursor, size_t *position)
{
    size_t end = cursor->count ? 0 : cursor->below; /* one past the best so far */
    for (size_t i = 0; i < cursor->count; i++) {
        const uint32_t *positions = cursor->lists[i].positions;
        size_t *left = &cursor->lists[i].left;
        while (*left && positions[*left - 1] >= cursor->below)
            --*left;
        if (*left && positions[*left - 1] >= end)
            end = positions[*left - 1] + 1;
    }
    if (end)
        *position = cursor->below = end - 1;
    return end != 0;
}

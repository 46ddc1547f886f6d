/* util/table.h - uthash, for the tables that every paused call looks in. */
#pragma once

#include <uthash.h>

/* Call after adding. Left alone, uthash lets chains grow to ten entries, each a cache miss. */
#define TABLE_KEEP_SPARSE(handle, head)                                                            \
    do {                                                                                           \
        if ((head)->handle.tbl->num_items > (head)->handle.tbl->num_buckets)                       \
            HASH_EXPAND_BUCKETS(handle, (head)->handle.tbl, unused);                               \
    } while (0)

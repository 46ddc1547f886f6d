/* util/table.h - uthash, tuned for the hash tables that every paused call looks in. */
#pragma once

#include <uthash.h>

/* Call after adding an item, to keep at least one bucket for each. By itself uthash lets a chain
 * grow to ten items, and each item is a cache miss. */
#define TABLE_KEEP_SPARSE(handle, head)                                                            \
    do {                                                                                           \
        if ((head)->handle.tbl->num_items > (head)->handle.tbl->num_buckets)                       \
            HASH_EXPAND_BUCKETS(handle, (head)->handle.tbl, unused);                               \
    } while (0)

#include "supervisor/undo/copy_quota.h"

#include "supervisor/undo/copy.h"

#define COPY_OVERHEAD 4096 /* counted for each copy, since even an empty file takes up room */

struct version {
    uint64_t number, charge;
};

static void evict_oldest(struct copy_quota *quota, int folder)
{
    struct buf *list = &quota->versions;
    struct version version;
    memcpy(&version, list->data + quota->oldest, sizeof version);
    copy_drop(folder, version.number);
    quota->evictable -= version.charge;
    if (version.number > quota->newest_evicted)
        quota->newest_evicted = version.number;
    quota->oldest += sizeof version;
    if (quota->oldest >= list->len / 2) {
        buf_consume(list, quota->oldest);
        quota->oldest = 0;
    }
}

bool copy_quota_take(struct copy_quota *quota, int folder, enum copy_rank rank, uint64_t bytes)
{
    uint64_t charge = bytes + COPY_OVERHEAD, cap = quota->cap;
    uint64_t share = rank == COPY_VERSION ? cap / 2 : cap;
    if (charge > share || quota->fixed + charge > (rank == COPY_FIRST ? cap : cap - cap / 8))
        return false;
    while (quota->evictable + charge > share || quota->fixed + quota->evictable + charge > cap)
        evict_oldest(quota, folder);
    quota->fixed += charge;
    return true;
}

void copy_quota_give_back(struct copy_quota *quota, uint64_t bytes)
{
    quota->fixed -= bytes + COPY_OVERHEAD;
}

void copy_quota_add_version(struct copy_quota *quota, uint64_t number, uint64_t bytes)
{
    struct version version = {number, bytes + COPY_OVERHEAD};
    quota->fixed -= version.charge;
    quota->evictable += version.charge;
    buf_add(&quota->versions, &version, sizeof version);
}

bool copy_quota_holds(const struct copy_quota *quota, uint64_t number)
{
    return number > quota->newest_evicted;
}

bool copy_quota_evict_all(struct copy_quota *quota, int folder)
{
    bool any = quota->evictable > 0;
    while (quota->evictable)
        evict_oldest(quota, folder);
    return any;
}

void copy_quota_free(struct copy_quota *quota)
{
    buf_free(&quota->versions);
}

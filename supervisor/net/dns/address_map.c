#include "supervisor/net/dns/address_map.h"

#include <pthread.h>
#include <uthash.h>

struct entry {
    uint32_t address;
    bool local;
    UT_hash_handle by_name, by_address;
    char name[];
};

struct address_map {
    pthread_mutex_t lock;
    struct standin_range range;
    struct entry *by_name;
    struct entry *by_address; /* its order of insertion is the order of use, oldest first */
    uint32_t last;            /* counts through the range */
};

static struct entry *with_name(struct address_map *map, const char *name)
{
    struct entry *entry;
    HASH_FIND(by_name, map->by_name, name, strlen(name), entry);
    return entry;
}

static struct entry *with_address(struct address_map *map, uint32_t address)
{
    struct entry *entry;
    HASH_FIND(by_address, map->by_address, &address, sizeof address, entry);
    return entry;
}

static void mark_used(struct address_map *map, struct entry *entry)
{
    HASH_DELETE(by_address, map->by_address, entry);
    HASH_ADD(by_address, map->by_address, address, sizeof entry->address, entry);
}

static void forget_oldest(struct address_map *map)
{
    struct entry *entry = map->by_address;
    HASH_DELETE(by_name, map->by_name, entry); /* NOLINT(clang-analyzer-unix.Malloc): uthash */
    HASH_DELETE(by_address, map->by_address, entry);
    free(entry);
}

/* Addresses that end in 0 or 255 are skipped, because some clients distrust them. */
static uint32_t next_address(struct address_map *map)
{
    for (;;) {
        uint32_t address = map->range.first | (++map->last & ~map->range.mask);
        uint8_t low = (uint8_t)address;
        if (low != 0 && low != 255 && address != SANDBOX_ADDRESS(map->range) &&
            !with_address(map, address))
            return address;
    }
}

static struct entry *add(struct address_map *map, const char *name)
{
    if (HASH_CNT(by_name, map->by_name) == ADDRESS_MAP_MAX)
        forget_oldest(map);
    size_t length = strlen(name);
    struct entry *entry = xcalloc(1, sizeof *entry + length + 1);
    memcpy(entry->name, name, length + 1);
    entry->address = next_address(map);
    HASH_ADD_KEYPTR(by_name, map->by_name, entry->name, length, entry);
    HASH_ADD(by_address, map->by_address, address, sizeof entry->address, entry);
    return entry;
}

struct address_map *address_map_new(struct standin_range range)
{
    struct address_map *map = xcalloc(1, sizeof *map);
    pthread_mutex_init(&map->lock, NULL);
    map->range = range;
    return map;
}

void address_map_free(struct address_map *map)
{
    while (map->by_address)
        forget_oldest(map);
    free(map);
}

uint32_t address_map_assign(struct address_map *map, const char *name)
{
    pthread_mutex_lock(&map->lock);
    struct entry *entry = with_name(map, name);
    if (entry)
        mark_used(map, entry);
    else
        entry = add(map, name);
    uint32_t address = entry->address;
    pthread_mutex_unlock(&map->lock);
    return address;
}

bool address_map_find(struct address_map *map, uint32_t address, char name[static DNS_NAME_MAX + 1])
{
    pthread_mutex_lock(&map->lock);
    struct entry *entry = with_address(map, address);
    if (entry) {
        mark_used(map, entry);
        memcpy(name, entry->name, strlen(entry->name) + 1);
    }
    pthread_mutex_unlock(&map->lock);
    return entry != NULL;
}

void address_map_set_local(struct address_map *map, const char *name, bool local)
{
    pthread_mutex_lock(&map->lock);
    struct entry *entry = with_name(map, name);
    if (entry)
        entry->local = local;
    pthread_mutex_unlock(&map->lock);
}

bool address_map_was_local(struct address_map *map, const char *name)
{
    pthread_mutex_lock(&map->lock);
    struct entry *entry = with_name(map, name);
    bool local = entry && entry->local;
    pthread_mutex_unlock(&map->lock);
    return local;
}

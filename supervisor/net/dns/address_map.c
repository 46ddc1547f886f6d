#include "supervisor/net/dns/address_map.h"

#include <pthread.h>
#include <uthash.h>
#include <utlist.h>

#include "supervisor/net/socket/layout.h"

struct entry {
    uint32_t address;
    bool local;
    UT_hash_handle by_name, by_address;
    struct entry *prev, *next;
    char name[];
};

struct address_map {
    pthread_mutex_t lock;
    struct entry *by_name, *by_address;
    struct entry *by_age; /* least recently used first */
    uint32_t last;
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

static void touch(struct address_map *map, struct entry *entry)
{
    DL_DELETE(map->by_age, entry);
    DL_APPEND(map->by_age, entry);
}

static void forget_oldest(struct address_map *map)
{
    struct entry *entry = map->by_age;
    HASH_DELETE(by_name, map->by_name, entry);
    HASH_DELETE(by_address, map->by_address, entry);
    DL_DELETE(map->by_age, entry);
    free(entry);
}

/* Some clients distrust an address that ends in 0 or 255. */
static uint32_t next_address(struct address_map *map)
{
    for (;;) {
        uint32_t address = STANDIN_NET | (++map->last & ~STANDIN_MASK);
        uint8_t low = (uint8_t)address;
        if (low != 0 && low != 255 && address != SANDBOX_ADDRESS && !with_address(map, address))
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
    DL_APPEND(map->by_age, entry);
    return entry;
}

struct address_map *address_map_new(void)
{
    struct address_map *map = xcalloc(1, sizeof *map);
    pthread_mutex_init(&map->lock, NULL);
    return map;
}

void address_map_free(struct address_map *map)
{
    struct entry *entry, *next;
    HASH_CLEAR(by_name, map->by_name);
    HASH_CLEAR(by_address, map->by_address);
    DL_FOREACH_SAFE (map->by_age, entry, next)
        free(entry);
    pthread_mutex_destroy(&map->lock);
    free(map);
}

uint32_t address_map_assign(struct address_map *map, const char *name)
{
    pthread_mutex_lock(&map->lock);
    struct entry *entry = with_name(map, name);
    if (entry)
        touch(map, entry);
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
        touch(map, entry);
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

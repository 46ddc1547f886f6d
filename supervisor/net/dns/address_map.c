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

struct names {
    pthread_mutex_t lock;
    struct entry *by_name, *by_address;
    struct entry *by_age; /* least recently used first */
    uint32_t last;
};

static struct entry *with_name(struct names *names, const char *name)
{
    struct entry *entry;
    HASH_FIND(by_name, names->by_name, name, strlen(name), entry);
    return entry;
}

static struct entry *with_address(struct names *names, uint32_t address)
{
    struct entry *entry;
    HASH_FIND(by_address, names->by_address, &address, sizeof address, entry);
    return entry;
}

static void touch(struct names *names, struct entry *entry)
{
    DL_DELETE(names->by_age, entry);
    DL_APPEND(names->by_age, entry);
}

static void forget_oldest(struct names *names)
{
    struct entry *entry = names->by_age;
    HASH_DELETE(by_name, names->by_name, entry);
    HASH_DELETE(by_address, names->by_address, entry);
    DL_DELETE(names->by_age, entry);
    free(entry);
}

/* Some clients distrust an address that ends in 0 or 255. */
static uint32_t next_address(struct names *names)
{
    for (;;) {
        uint32_t address = STANDIN_NET | (++names->last & ~STANDIN_MASK);
        uint8_t low = (uint8_t)address;
        if (low != 0 && low != 255 && address != SANDBOX_ADDRESS && !with_address(names, address))
            return address;
    }
}

static struct entry *add(struct names *names, const char *name)
{
    if (HASH_CNT(by_name, names->by_name) == NAMES_MAX)
        forget_oldest(names);
    size_t length = strlen(name);
    struct entry *entry = xcalloc(1, sizeof *entry + length + 1);
    memcpy(entry->name, name, length + 1);
    entry->address = next_address(names);
    HASH_ADD_KEYPTR(by_name, names->by_name, entry->name, length, entry);
    HASH_ADD(by_address, names->by_address, address, sizeof entry->address, entry);
    DL_APPEND(names->by_age, entry);
    return entry;
}

struct names *names_new(void)
{
    struct names *names = xcalloc(1, sizeof *names);
    pthread_mutex_init(&names->lock, NULL);
    return names;
}

void names_free(struct names *names)
{
    struct entry *entry, *next;
    HASH_CLEAR(by_name, names->by_name);
    HASH_CLEAR(by_address, names->by_address);
    DL_FOREACH_SAFE (names->by_age, entry, next)
        free(entry);
    pthread_mutex_destroy(&names->lock);
    free(names);
}

uint32_t names_address(struct names *names, const char *name)
{
    pthread_mutex_lock(&names->lock);
    struct entry *entry = with_name(names, name);
    if (entry)
        touch(names, entry);
    else
        entry = add(names, name);
    uint32_t address = entry->address;
    pthread_mutex_unlock(&names->lock);
    return address;
}

bool names_find(struct names *names, uint32_t address, char name[static DNS_NAME_MAX + 1])
{
    pthread_mutex_lock(&names->lock);
    struct entry *entry = with_address(names, address);
    if (entry) {
        touch(names, entry);
        memcpy(name, entry->name, strlen(entry->name) + 1);
    }
    pthread_mutex_unlock(&names->lock);
    return entry != NULL;
}

void names_set_local(struct names *names, const char *name, bool local)
{
    pthread_mutex_lock(&names->lock);
    struct entry *entry = with_name(names, name);
    if (entry)
        entry->local = local;
    pthread_mutex_unlock(&names->lock);
}

bool names_was_local(struct names *names, const char *name)
{
    pthread_mutex_lock(&names->lock);
    struct entry *entry = with_name(names, name);
    bool local = entry && entry->local;
    pthread_mutex_unlock(&names->lock);
    return local;
}

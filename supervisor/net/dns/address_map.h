/* supervisor/net/dns/address_map.h - which stand-in address was given to which name.
 * Runs in:  any thread.
 * Promises: an address stands for one name at a time. When the map is full, the least recently used
 *           name is forgotten. Addresses are given out in turn, so a forgotten one stands for
 *           nothing until the whole range has been used. */
#pragma once

#include "supervisor/net/dns/message.h"
#include "supervisor/net/socket/layout.h"

#define ADDRESS_MAP_MAX 16384

struct address_map;

struct address_map *address_map_new(struct standin_range range);
void address_map_free(struct address_map *map);

/* The name's stand-in address, in host byte order. A new name is given the next free one. */
uint32_t address_map_assign(struct address_map *map, const char *name);
/* Copy out the name that `address` stands for. Returns false if there is none. */
MUST_USE bool address_map_find(struct address_map *map, uint32_t address,
                               char name[static DNS_NAME_MAX + 1]);

/* Whether the host's last lookup of this name gave only local addresses. This is a hint for how
 * long to hold a caller, and allows nothing. */
void address_map_set_local(struct address_map *map, const char *name, bool local);
bool address_map_was_local(struct address_map *map, const char *name);

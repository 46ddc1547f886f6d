/* supervisor/net/dns/address_map.h - which stand-in address means which name. Any thread.
 * Past ADDRESS_MAP_MAX the name that went unused for longest is forgotten. Addresses are handed out
 * in turn, so a forgotten one means nothing until the whole range has been gone through. */
#pragma once

#include "supervisor/net/dns/message.h"

#define ADDRESS_MAP_MAX 16384

struct address_map;

struct address_map *address_map_new(void);
void address_map_free(struct address_map *map);

/* Addresses are in host byte order. */
uint32_t address_map_assign(struct address_map *map, const char *name);
MUST_USE bool address_map_find(struct address_map *map, uint32_t address,
                               char name[static DNS_NAME_MAX + 1]);

/* Whether the host's last answer for this name held only local addresses. */
void address_map_set_local(struct address_map *map, const char *name, bool local);
bool address_map_was_local(struct address_map *map, const char *name);

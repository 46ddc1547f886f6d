/* supervisor/net/dns/address_map.h - which stand-in address means which name. Any thread.
 * Past NAMES_MAX the name that went unused for longest is forgotten. Addresses are handed out in
 * turn, so a forgotten one means nothing until the whole range has been gone through. */
#pragma once

#include "supervisor/net/dns/message.h"

#define NAMES_MAX 16384

struct names;

struct names *names_new(void);
void names_free(struct names *names);

/* Addresses are in host byte order. */
uint32_t names_address(struct names *names, const char *name);
MUST_USE bool names_find(struct names *names, uint32_t address, char name[static DNS_NAME_MAX + 1]);

/* Whether the host's last answer for this name held only local addresses. */
void names_set_local(struct names *names, const char *name, bool local);
bool names_was_local(struct names *names, const char *name);

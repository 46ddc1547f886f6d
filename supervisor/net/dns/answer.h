/* supervisor/net/dns/answer.h - what the sandbox's resolver replies to a query.
 * Promises: the reply comes from the address map alone. No other server is asked, so a lookup
 *           carries nothing out of the sandbox, and every valid name appears to exist. */
#pragma once

#include "supervisor/net/dns/address_map.h"

/* Returns the reply's length, or 0 if the packet gets no reply. */
size_t dns_answer(struct address_map *map, const uint8_t *packet, size_t size,
                  uint8_t reply[static DNS_REPLY_MAX]);

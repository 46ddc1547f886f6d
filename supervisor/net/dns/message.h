/* supervisor/net/dns/message.h - read a DNS query and write its reply. Pure functions.
 * Trusts: no byte of the packet. */
#pragma once

#include "util/base.h"

#define DNS_NAME_MAX 253
#define DNS_REPLY_MAX 512
#define DNS_TYPE_A 1

enum dns_code {
    DNS_OK = 0,
    DNS_MALFORMED = 1,
    DNS_NO_SUCH_NAME = 3,
    DNS_UNSUPPORTED = 4
};

struct dns_query {
    enum dns_code code;
    uint16_t type;
    char name[DNS_NAME_MAX + 1]; /* with DNS_OK: a host name, in lower case, with no last dot */
    size_t length;               /* of the header and the question, which the reply repeats */
};

/* False when the packet deserves no reply at all. */
MUST_USE bool dns_message_parse(const uint8_t *packet, size_t size, struct dns_query *query);
/* Returns the reply's length. `address` is in host byte order; 0 gives a reply with no data. */
size_t dns_message_reply(const uint8_t *packet, const struct dns_query *query, uint32_t address,
                         uint8_t reply[static DNS_REPLY_MAX]);

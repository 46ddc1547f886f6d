/* supervisor/net/dns/message.h - read a DNS query and write its reply. These functions do no I/O.
 * Trusts:   no byte of the packet.
 * Promises: a query with DNS_OK holds a plain host name, which the policy, the screen and the
 *           host's resolver all read in the same way. */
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
    char name[DNS_NAME_MAX + 1]; /* with DNS_OK: in lower case, and without a final dot */
    size_t length;               /* of the header and the question, which the reply repeats */
};

/* Returns false if the packet gets no reply at all, because it is too short or is a reply
 * itself. */
MUST_USE bool dns_message_parse(const uint8_t *packet, size_t size, struct dns_query *query);
/* Returns the reply's length. `address` is in host byte order; 0 gives a reply with no data. */
size_t dns_message_reply(const uint8_t *packet, const struct dns_query *query, uint32_t address,
                         uint8_t reply[static DNS_REPLY_MAX]);

#include "supervisor/net/dns/answer.h"

#include <netinet/in.h>

size_t dns_answer(struct address_map *map, const uint8_t *packet, size_t size,
                  uint8_t reply[static DNS_REPLY_MAX])
{
    struct dns_query query;
    if (!dns_message_parse(packet, size, &query))
        return 0;
    uint32_t address = 0;
    if (query.code == DNS_OK && query.type == DNS_TYPE_A) {
        bool loopback = streq(query.name, "localhost") || ends_with(query.name, ".localhost");
        address = loopback ? INADDR_LOOPBACK : address_map_assign(map, query.name);
    }
    return dns_message_reply(packet, &query, address, reply);
}

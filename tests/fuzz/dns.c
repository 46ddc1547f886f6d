/* tests/fuzz/dns.c - fuzz a query to the sandbox's resolver. The reply must fit, must answer that
 * query, and must not parse as a query itself. */
#include "tests/fuzz/fuzz.h"

#include "supervisor/net/dns/message.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct dns_query query, echo;
    if (!dns_message_parse(data, size, &query))
        return 0;
    assert(query.length <= size);
    if (query.code == DNS_OK)
        assert(!query.name[strspn(query.name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")]);

    uint8_t reply[DNS_REPLY_MAX];
    bool wants_address = query.code == DNS_OK && query.type == DNS_TYPE_A;
    size_t length = dns_message_reply(data, &query, wants_address ? 0xc6120002 : 0, reply);
    assert(length >= query.length && length <= DNS_REPLY_MAX);
    assert(memcmp(reply, data, 2) == 0 && (reply[3] & 15) == query.code);
    assert(!dns_message_parse(reply, length, &echo));
    return 0;
}

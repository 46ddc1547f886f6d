#include "supervisor/net/dns/message.h"

#include <arpa/inet.h>

enum {
    HEADER_SIZE = 12,
    LABEL_MAX = 63,
    CLASS_INTERNET = 1,
    TTL_SECONDS = 60,
    FLAG_REPLY = 0x8000,
    FLAG_OPCODE = 0x7800,
    FLAG_AUTHORITATIVE = 0x0400,
    FLAG_RECURSION_DESIRED = 0x0100,
    FLAG_RECURSION_AVAILABLE = 0x0080, /* or clients take "no data" for a referral */
    POINTER_TO_QUESTION = 0xc000 | HEADER_SIZE,
};

static uint16_t get16(const uint8_t *at)
{
    return (uint16_t)(at[0] << 8 | at[1]);
}

static uint8_t *put16(uint8_t *at, unsigned value)
{
    at[0] = (uint8_t)(value >> 8);
    at[1] = (uint8_t)value;
    return at + 2;
}

/* Put a letter in lower case. A byte that no host name holds becomes '?', as does a dot inside a
 * label. */
static char normalise(uint8_t byte)
{
    if (byte >= 'A' && byte <= 'Z')
        return (char)(byte - 'A' + 'a');
    if ((byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') || byte == '-' || byte == '_')
        return (char)byte;
    return '?';
}

/* Returns the offset after the name, or 0 if the name is malformed. Compression counts as
 * malformed, since the first name in a packet has nothing to point back to. */
static size_t read_name(const uint8_t *packet, size_t size, char name[static DNS_NAME_MAX + 1])
{
    size_t at = HEADER_SIZE, used = 0;
    while (at < size) {
        size_t label = packet[at++];
        if (label == 0) {
            name[used] = '\0';
            return at;
        }
        if (label > LABEL_MAX || label > size - at || used + (used > 0) + label > DNS_NAME_MAX)
            return 0;
        if (used > 0)
            name[used++] = '.';
        while (label-- > 0)
            name[used++] = normalise(packet[at++]);
    }
    return 0;
}

/* A name such as "10.1" or "0x7f000001" is refused. The policy would judge it as a name, and then
 * the host's getaddrinfo would read it as an address. */
static bool is_host_name(const char *name)
{
    struct in_addr number;
    return name[0] != '\0' && !strchr(name, '?') && !inet_aton(name, &number);
}

static enum dns_code read_question(const uint8_t *packet, size_t size, struct dns_query *query)
{
    if (get16(packet + 2) & FLAG_OPCODE)
        return DNS_UNSUPPORTED;
    size_t end = get16(packet + 4) == 1 ? read_name(packet, size, query->name) : 0;
    if (end == 0 || size - end < 4)
        return DNS_MALFORMED;
    query->type = get16(packet + end);
    query->length = end + 4;
    if (get16(packet + end + 2) != CLASS_INTERNET)
        return DNS_UNSUPPORTED;
    return is_host_name(query->name) ? DNS_OK : DNS_NO_SUCH_NAME;
}

bool dns_message_parse(const uint8_t *packet, size_t size, struct dns_query *query)
{
    if (size < HEADER_SIZE || (get16(packet + 2) & FLAG_REPLY))
        return false;
    *query = (struct dns_query){.length = HEADER_SIZE};
    query->code = read_question(packet, size, query);
    return true;
}

size_t dns_message_reply(const uint8_t *packet, const struct dns_query *query, uint32_t address,
                         uint8_t reply[static DNS_REPLY_MAX])
{
    unsigned flags = FLAG_REPLY | FLAG_AUTHORITATIVE | FLAG_RECURSION_AVAILABLE | query->code |
                     (get16(packet + 2) & (FLAG_OPCODE | FLAG_RECURSION_DESIRED));
    const unsigned header[] = {flags, query->length > HEADER_SIZE, address != 0, 0, 0};
    const unsigned answer[] = {POINTER_TO_QUESTION, DNS_TYPE_A, CLASS_INTERNET, 0,
                               TTL_SECONDS,         4,          address >> 16,  address};

    memcpy(reply, packet, query->length);
    for (size_t i = 0; i < COUNT(header); i++)
        put16(reply + 2 + 2 * i, header[i]);
    uint8_t *end = reply + query->length;
    for (size_t i = 0; address != 0 && i < COUNT(answer); i++)
        end = put16(end, answer[i]);
    return (size_t)(end - reply);
}

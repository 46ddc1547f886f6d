#include "tests/unit/unit.h"

#include <arpa/inet.h>
#include <stdio.h>

#include "supervisor/net/dns/address_map.h"
#include "supervisor/net/socket/addr.h"
#include "supervisor/net/socket/layout.h"

#define HEADER "\x12\x34\1\0\0\1\0\0\0\0\0\0"
#define A_IN "\0\0\1\0\1"
#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1

TEST(reply_repeats_the_question_in_its_own_case)
{
    static const char packet[] = HEADER "\3Www\7Example" A_IN "trailing EDNS record";
    static const char expected[] = "\x12\x34\x85\x80\0\1\0\1\0\0\0\0\3Www\7Example" A_IN
                                   "\xc0\x0c\0\1\0\1\0\0\0\x3c\0\4\xc6\x12\0\2";
    struct dns_query query;
    uint8_t reply[DNS_REPLY_MAX];
    assert_true(dns_message_parse(BYTES(packet), &query));
    assert_string_equal(query.name, "www.example");
    assert_int_equal(dns_message_reply((const uint8_t *)packet, &query, 0xc6120002, reply),
                     sizeof expected - 1);
    assert_memory_equal(reply, expected, sizeof expected - 1);
}

TEST(odd_queries_get_their_code)
{
    static const struct {
        const uint8_t *packet;
        size_t size;
        enum dns_code code;
    } cases[] = {
        {BYTES(HEADER "\4_a-1" A_IN), DNS_OK},
        {BYTES(HEADER), DNS_MALFORMED},
        {BYTES(HEADER "\xc0\x0c" A_IN), DNS_MALFORMED},
        {BYTES(HEADER "\1x\0\0\1\0"), DNS_MALFORMED},
        {BYTES("\0\0\0\0\0\2\0\0\0\0\0\0\1x" A_IN), DNS_MALFORMED},
        {BYTES("\0\0\x28\0\0\1\0\0\0\0\0\0\1x" A_IN), DNS_UNSUPPORTED},
        {BYTES(HEADER "\1x\0\0\1\0\3"), DNS_UNSUPPORTED},
        {BYTES(HEADER A_IN), DNS_NO_SUCH_NAME},
        {BYTES(HEADER "\3x.y" A_IN), DNS_NO_SUCH_NAME},
        {BYTES(HEADER "\3x\0y" A_IN), DNS_NO_SUCH_NAME},
        {BYTES(HEADER "\3\033[m" A_IN), DNS_NO_SUCH_NAME},
        {BYTES(HEADER "\003127\0011" A_IN), DNS_NO_SUCH_NAME},
        {BYTES(HEADER "\0120x7f000001" A_IN), DNS_NO_SUCH_NAME},
    };
    struct dns_query query;
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_true(dns_message_parse(cases[i].packet, cases[i].size, &query));
        assert_int_equal(query.code, cases[i].code);
    }
    assert_false(dns_message_parse(BYTES("short"), &query));
    assert_false(dns_message_parse(BYTES("\0\0\x80\0\0\1\0\0\0\0\0\0\1x" A_IN), &query));
}

/* Each copy is exactly as long as its packet, so that a sanitizer sees any read past the end. */
TEST(longest_name_passes_and_no_longer_or_cut_one)
{
    for (size_t last = 61; last <= 62; last++) {
        uint8_t packet[300] = HEADER, reply[DNS_REPLY_MAX];
        size_t size = 12;
        for (int i = 0; i < 4; i++) {
            packet[size] = (uint8_t)(i < 3 ? 63 : last);
            memset(packet + size + 1, 'x', packet[size]);
            size += 1U + packet[size];
        }
        memcpy(packet + size, A_IN, sizeof A_IN);
        size += 5;
        for (size_t cut = 12; cut <= size; cut++) {
            OWNED uint8_t *copy = memcpy(xcalloc(1, cut), packet, cut);
            struct dns_query query;
            assert_true(dns_message_parse(copy, cut, &query));
            assert_int_equal(query.code, cut == size && last == 61 ? DNS_OK : DNS_MALFORMED);
            assert_in_range(dns_message_reply(copy, &query, 0, reply), 12, cut);
        }
    }
}

TEST(full_table_forgets_the_least_used_name)
{
    struct standin_range range = standin_range(0, 0);
    struct address_map *map = address_map_new(range);
    char name[DNS_NAME_MAX + 1];
    uint32_t used = address_map_assign(map, "used"), idle = address_map_assign(map, "idle");
    for (int i = 0; i < ADDRESS_MAP_MAX; i++) {
        snprintf(name, sizeof name, "n%d", i);
        uint32_t address = address_map_assign(map, name);
        assert_int_equal(address & range.mask, range.first);
        assert_in_range(address & 255, 1, 254);
        assert_true(address != used && address != idle && address != SANDBOX_ADDRESS(range));
        assert_true(address_map_find(map, used, name));
    }
    assert_string_equal(name, "used");
    assert_int_equal(address_map_assign(map, "used"), used);
    assert_false(address_map_find(map, idle, name));
    address_map_free(map);
}

TEST(addresses_are_classed_at_the_edges_of_their_ranges)
{
    static const struct {
        const char *text;
        bool local, private;
    } cases[] = {
        {"::ffff:127.9.9.9", true, false},
        {"::ffff:0.0.0.0", true, false},
        {"::ffff:169.254.1.1", true, true},
        {"::ffff:172.15.255.255", false, false},
        {"::ffff:172.31.255.255", false, true},
        {"::ffff:172.32.0.0", false, false},
        {"::", true, false},
        {"::1", true, false},
        {"febf::1", true, true},
        {"fd12::1", false, true},
        {"2001:db8::1", false, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct sockaddr_in6 raw = {.sin6_family = AF_INET6};
        assert_int_equal(inet_pton(AF_INET6, cases[i].text, &raw.sin6_addr), 1);
        union addr address = addr_from(&raw);
        assert_int_equal(addr_is(&address, ADDR_LOCAL), cases[i].local);
        assert_int_equal(addr_is(&address, ADDR_PRIVATE), cases[i].private);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reply_repeats_the_question_in_its_own_case),
        cmocka_unit_test(odd_queries_get_their_code),
        cmocka_unit_test(longest_name_passes_and_no_longer_or_cut_one),
        cmocka_unit_test(full_table_forgets_the_least_used_name),
        cmocka_unit_test(addresses_are_classed_at_the_edges_of_their_ranges),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "supervisor/net/publish/listening_ports.h"

#include <netinet/tcp.h>
#include <stdio.h>

#include "supervisor/net/socket/layout.h"

/* The kernel prints an address as 32-bit words in hexadecimal. */
static union addr served_address(const char *hex, uint16_t port)
{
    uint32_t words[4] = {0};
    for (size_t i = 0; i < strlen(hex) / 8; i++) {
        char word[9] = {0};
        memcpy(word, hex + 8 * i, 8);
        words[i] = (uint32_t)strtoul(word, NULL, 16);
    }
    union addr raw = addr_v4(ntohl(words[0]), port);
    if (strlen(hex) > 8) {
        raw = addr_loopback(AF_INET6, port);
        memcpy(&raw.v6.sin6_addr, words, sizeof words);
    }
    union addr bound = addr_from(&raw);
    return addr_is_unspecified(&bound) ? addr_loopback(bound.any.sa_family, port) : bound;
}

static bool served_parse(const char *row, struct listening_ports *out)
{
    char host[33], port[5], state[3], inode[21];
    if (sscanf(row, "%*s %32[0-9A-F]:%4s %*s %2s %*s %*s %*s %*s %*s %20s", host, port, state,
               inode) != 4 ||
        strtoul(state, NULL, 16) != TCP_LISTEN)
        return false;
    out->address = served_address(host, (uint16_t)strtoul(port, NULL, 16));
    out->inode = strtoull(inode, NULL, 10);
    return true;
}

static bool served_is_ours(const union addr *address)
{
    union addr dns_server = addr_v4(DNS_SERVER_ADDRESS, DNS_SERVER_PORT);
    return addr_port(address) == JOIN_PORT ||
           (addr_port(address) == DNS_SERVER_PORT && addr_same_host(address, &dns_server));
}

size_t listening_ports_read(pid_t pid, uint16_t port, struct listening_ports *out, size_t most)
{
    static const char *const tables[] = {"tcp", "tcp6"};
    size_t count = 0;
    for (size_t i = 0; i < COUNT(tables) && count < most; i++) {
        OWNED char *path = xasprintf("/proc/%d/net/%s", pid, tables[i]);
        FILE *rows = fopen(path, "re");
        if (!rows)
            continue;
        char row[256];
        struct listening_ports one;
        /* Listeners come first, after the heading. */
        if (fgets(row, sizeof row, rows))
            while (count < most && fgets(row, sizeof row, rows) && served_parse(row, &one))
                if (!served_is_ours(&one.address) && (!port || addr_port(&one.address) == port))
                    out[count++] = one;
        fclose(rows);
    }
    return count;
}

#include "policy/pattern/hosts.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "policy/pattern/glob.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyz0123456789-_."
#define MAPPED_BITS 96 /* the bits before an IPv4 address in its IPv6-mapped form */

static bool parse_address(const char *text, struct in6_addr *address)
{
    *address = (struct in6_addr){.s6_addr = {[10] = 0xff, [11] = 0xff}};
    return inet_pton(AF_INET, text, &address->s6_addr[12]) == 1 ||
           inet_pton(AF_INET6, text, address) == 1;
}

static bool in_network(const struct in6_addr *address, const struct in6_addr *network,
                       unsigned bits)
{
    unsigned whole = bits / 8, rest = bits % 8;
    return memcmp(address, network, whole) == 0 &&
           (!rest || (address->s6_addr[whole] ^ network->s6_addr[whole]) >> (8 - rest) == 0);
}

/* Whether the whole network leads to this machine or its link. */
static bool is_local(const struct in6_addr *network, unsigned bits)
{
    static const struct {
        struct in6_addr network;
        unsigned bits;
    } locals[] = {
        {{.s6_addr = {[10] = 0xff, 0xff, 127}}, MAPPED_BITS + 8},
        {{.s6_addr = {[10] = 0xff, 0xff, 0}}, MAPPED_BITS + 8},
        {{.s6_addr = {[10] = 0xff, 0xff, 169, 254}}, MAPPED_BITS + 16},
        {{.s6_addr = {0}}, 127}, /* :: and ::1 */
        {{.s6_addr = {0xfe, 0x80}}, 10},
    };
    for (size_t i = 0; i < COUNT(locals); i++)
        if (bits >= locals[i].bits && in_network(network, &locals[i].network, locals[i].bits))
            return true;
    return false;
}

static bool is_local_name(const char *name)
{
    return streq(name, "localhost") || ends_with(name, ".localhost");
}

bool hosts_is_loopback(const char *host)
{
    struct in_addr v4;
    return streq(host, "localhost") || streq(host, "::1") ||
           (inet_pton(AF_INET, host, &v4) == 1 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET);
}

/* Parse a plain decimal number up to `max`. Returns -1 for anything else. */
static int parse_number(const char *text, int max)
{
    size_t digits = strspn(text, "0123456789");
    if (digits == 0 || digits > 5 || text[digits])
        return -1;
    int value = (int)strtol(text, NULL, 10);
    return value <= max ? value : -1;
}

/* Cut the port and any brackets off `host`, in place. */
static bool cut_port(char *host, int *port, struct err *e)
{
    char *colon = strchr(host, ':');
    if (*host == '[') {
        char *close = strchr(host, ']');
        if (!close)
            return err_set(e, 0, "the closing ] is missing");
        memmove(close, close + 1, strlen(close));
        memmove(host, host + 1, strlen(host));
        colon = strchr(close - 1, ':');
    } else if (colon != strrchr(host, ':')) {
        colon = NULL; /* a bare IPv6 address */
    }
    *port = PORTS_WEB;
    if (!colon)
        return true;
    *colon++ = '\0';
    *port = streq(colon, "*") ? PORTS_ANY : parse_number(colon, UINT16_MAX);
    if (*port <= 0 && !streq(colon, "*"))
        return err_set(e, 0, "bad port '%.20s': use 1 to 65535, or * for any", colon);
    return true;
}

static bool parse_network(struct host_pattern *out, char *host, struct err *e)
{
    int max = strchr(host, ':') ? 128 : 128 - MAPPED_BITS;
    char *slash = strchr(host, '/');
    if (slash)
        *slash = '\0';
    if (!parse_address(host, &out->network))
        return err_set(e, 0, "'%.80s' is no address: write 10.1.2.3, 10.0.0.0/8 or [::1]", host);
    int bits = slash ? parse_number(slash + 1, max) : max;
    if (bits < 0)
        return err_set(e, 0, "bad prefix length '%.20s': use 0 to %d", slash + 1, max);
    out->bits = (unsigned)(bits + 128 - max);
    return true;
}

bool hosts_parse(struct host_pattern *out, const char *text, struct err *e)
{
    if (strstr(text, "://"))
        return err_set(e, 0, "'%.80s' is a URL: write only HOST or HOST:PORT", text);
    OWNED char *host = xstrdup(text);
    for (char *at = host; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    if (!cut_port(host, &out->port, e))
        return false;
    if (strchr(host, ':') ||
        (isdigit((unsigned char)*host) && !host[strspn(host, "0123456789./*")]))
        return parse_network(out, host, e);
    if (ends_with(host, "."))
        host[strlen(host) - 1] = '\0';
    if (!*host || *host == '.' || strstr(host, "..") || host[strspn(host, NAME_BYTES "*?")] ||
        strlen(host) > 253)
        return err_set(e, 0, "'%.80s' is no host name: write example.com or *.example.com", text);
    out->name = TAKE(host);
    return true;
}

struct host_probe hosts_probe(const struct request *request)
{
    struct host_probe probe = {.request = request};
    probe.is_address = parse_address(request->host, &probe.address);
    probe.local = probe.is_address ? is_local(&probe.address, 128) : is_local_name(request->host);
    return probe;
}

static bool port_matches(int wanted, uint16_t port)
{
    if (wanted == PORTS_WEB)
        return port == 80 || port == 443;
    return wanted == PORTS_ANY || wanted == port;
}

/* A run judges every connection to the host's loopback as one to localhost. */
static bool means_localhost(const struct host_pattern *pattern)
{
    struct in6_addr four;
    return !pattern->name && is_local(&pattern->network, pattern->bits) &&
           parse_address("127.0.0.1", &four) &&
           (in_network(&four, &pattern->network, pattern->bits) ||
            IN6_IS_ADDR_LOOPBACK(&pattern->network));
}

static bool host_matches(const struct host_pattern *pattern, const struct host_probe *probe)
{
    if (streq(probe->request->host, "localhost") && means_localhost(pattern))
        return true;
    if (!pattern->name)
        return probe->is_address && in_network(&probe->address, &pattern->network, pattern->bits) &&
               (pattern->bits >= MAPPED_BITS || !IN6_IS_ADDR_V4MAPPED(&probe->address));
    if (probe->is_address)
        return !pattern->name[strspn(pattern->name, "*")];
    return glob_match_word(pattern->name, probe->request->host);
}

bool hosts_match(const struct host_pattern *pattern, const struct host_probe *probe, bool allows)
{
    if (!port_matches(pattern->port, probe->request->port) || !host_matches(pattern, probe))
        return false;
    if (allows && (probe->request->facts & FACT_LOCAL))
        return pattern->port != PORTS_ANY &&
               (pattern->name ? !glob_has_wildcard(pattern->name) : pattern->bits == 128);
    if (allows && probe->local)
        return pattern->name ? is_local_name(pattern->name)
                             : is_local(&pattern->network, pattern->bits);
    return true;
}

static const char *parent_domain(const char *name)
{
    const char *dot = strchr(name, '.');
    return dot ? dot + 1 : NULL;
}

void hosts_keys(const struct host_pattern *pattern, struct index_keys *keys)
{
    const char *domain = pattern->name;
    while (domain && strpbrk(domain, "*?"))
        domain = parent_domain(domain);
    if (domain)
        index_keys_add(keys, domain, strlen(domain));
    else if (!pattern->name && pattern->bits == 128 && !means_localhost(pattern))
        index_keys_add(keys, (const char *)&pattern->network, sizeof pattern->network);
    else
        keys->incomplete = true;
}

void hosts_probe_keys(const struct host_probe *probe, struct index_keys *keys)
{
    if (probe->is_address)
        index_keys_add(keys, (const char *)&probe->address, sizeof probe->address);
    for (const char *domain = probe->request->host; domain; domain = parent_domain(domain))
        index_keys_add(keys, domain, strlen(domain));
}

void hosts_suggest_rules(const struct request *request, struct strv *suggestions)
{
    struct host_probe probe = hosts_probe(request);
    bool six = probe.is_address && strchr(request->host, ':');
    OWNED char *host = xasprintf(six ? "[%s]" : "%s", request->host);
    /* The agent chose the name, so a star in it must not widen the rule. An odd byte becomes a ?.
     */
    for (char *at = host; !six && *(at += strspn(at, NAME_BYTES));)
        *at++ = '?';

    strv_add_owned(suggestions, xasprintf("connect %s:%u", host, request->port));
    if (probe.local || (request->facts & FACT_LOCAL))
        return;
    strv_add_owned(suggestions, xasprintf("connect %s:*", host));
    const char *parent = strchr(host, '.');
    if (!probe.is_address && parent && strchr(parent + 1, '.'))
        strv_add_owned(suggestions, xasprintf("connect *%s:%u", parent, request->port));
}

char *hosts_parse_destination(const char *text, uint16_t *port, struct err *e)
{
    struct host_pattern pattern = {0};
    if (!hosts_parse(&pattern, text, e))
        return NULL;
    OWNED char *name = pattern.name;
    if (strpbrk(text, "*?/")) {
        err_format(e, 0, "'%.80s' is a pattern: name one HOST or HOST:PORT", text);
        return NULL;
    }
    *port = pattern.port == PORTS_WEB ? 443 : (uint16_t)pattern.port;
    if (name)
        return TAKE(name);
    char address[INET6_ADDRSTRLEN];
    bool four = IN6_IS_ADDR_V4MAPPED(&pattern.network);
    return xstrdup(inet_ntop(four ? AF_INET : AF_INET6, &pattern.network.s6_addr[four ? 12 : 0],
                             address, sizeof address));
}

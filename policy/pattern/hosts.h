/* policy/pattern/hosts.h - the pattern of a connect rule. */
#pragma once

#include <netinet/in.h>

#include "policy/pattern/index.h"
#include "policy/types/request.h"
#include "util/err.h"

enum {
    PORTS_WEB = 0, /* 80 and 443 */
    PORTS_ANY = -1
};

struct host_pattern {
    char *name;              /* a glob; NULL for an address or a network */
    struct in6_addr network; /* IPv4 in its mapped form */
    unsigned bits;           /* the length of the prefix of `network` */
    int port;                /* a number, PORTS_WEB or PORTS_ANY */
};

/* A request's destination, parsed once for all the rules that will look at it. */
struct host_probe {
    const struct request *request;
    struct in6_addr address;
    bool is_address;
    bool local; /* the host is spelt as localhost, or as a loopback or link-local address */
};

MUST_USE bool hosts_parse(struct host_pattern *out, const char *text, struct err *e);
struct host_probe hosts_probe(const struct request *request);
/* `allows` says that the rule allows. Such a rule matches a destination on this machine or its link
 * only by naming it, so that `allow connect *` does not open local services. */
bool hosts_match(const struct host_pattern *pattern, const struct host_probe *probe, bool allows);
/* Keys for index.h. A pattern's key is the domain or address that it spells out. A name's keys are
 * itself and every domain above it. */
void hosts_keys(const struct host_pattern *pattern, struct index_keys *keys);
void hosts_probe_keys(const struct host_probe *probe, struct index_keys *keys);
/* policy_suggest_rules for a destination. The first suggestion is the default. */
void hosts_suggest_rules(const struct request *request, struct strv *suggestions);
/* Parse one HOST[:PORT]. Returns the host as a request spells it, or NULL. No port means 443. */
char *hosts_parse_destination(const char *text, uint16_t *port, struct err *e);
/* Whether `host` is "localhost", "::1" or an address in 127.0.0.0/8. */
bool hosts_is_loopback(const char *host);

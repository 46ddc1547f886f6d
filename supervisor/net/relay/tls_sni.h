/* supervisor/net/relay/tls_sni.h - check the server name (SNI) in the first bytes that a client
 * sends. Many sites share one address, and the name in the TLS ClientHello picks among them. No
 * I/O.
 * Trusts:   no byte that the client sends.
 * Promises: every result but TLS_SNI_INCOMPLETE stands whatever bytes follow. */
#pragma once

#include "supervisor/net/dns/message.h"
#include "supervisor/net/relay/observer.h"

#define TLS_SNI_BYTES_MAX 32768 /* the longest ClientHello, with its record headers */

enum tls_sni {
    TLS_SNI_INCOMPLETE, /* too few bytes to tell; never the result for TLS_SNI_BYTES_MAX */
    TLS_SNI_NOT_TLS,
    TLS_SNI_ABSENT, /* a ClientHello that names no server */
    TLS_SNI_FOUND,
    TLS_SNI_UNREADABLE, /* malformed, ambiguous or too long: a server might read any name */
};

/* With TLS_SNI_FOUND, `name` is in lower case and has no final dot. */
enum tls_sni tls_sni_parse(const uint8_t *bytes, size_t size, char name[static DNS_NAME_MAX + 1]);

enum tls_sni_action {
    TLS_SNI_HOLD, /* send nothing, and check again when more bytes have come */
    TLS_SNI_SEND, /* send the very copy that was checked */
    TLS_SNI_RESET,
};

/* What to do with a connection's first bytes. `ended` says that no more will follow them. */
enum tls_sni_action tls_sni_check(const uint8_t *bytes, size_t size, bool ended,
                                  struct net_observer *observer);

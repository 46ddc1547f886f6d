/* supervisor/net/relay/tls_sni.h - the server name in the first bytes that a client sends. Pure.
 * Trusts:   no byte.
 * Promises: any result but TLS_SNI_INCOMPLETE stands whatever bytes follow. */
#pragma once

#include "supervisor/net/dns/message.h"

#define TLS_SNI_BYTES_MAX 32768 /* with the headers of its records */

enum tls_sni {
    TLS_SNI_INCOMPLETE, /* too few bytes to tell; never with TLS_SNI_BYTES_MAX of them */
    TLS_SNI_NOT_TLS,
    TLS_SNI_ABSENT,
    TLS_SNI_FOUND,
    TLS_SNI_UNREADABLE, /* TLS, but malformed, ambiguous or too long: a server might read any name
                           in it */
};

/* With TLS_SNI_FOUND, `name` is in lower case and has no last dot. */
enum tls_sni tls_sni_parse(const uint8_t *bytes, size_t size, char name[static DNS_NAME_MAX + 1]);

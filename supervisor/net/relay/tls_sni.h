/* supervisor/net/relay/tls_sni.h - the server name in the first bytes that a client sends. Pure.
 * Trusts:   no byte.
 * Promises: any result but HELLO_MORE stands whatever bytes follow. */
#pragma once

#include "supervisor/net/dns/message.h"

#define HELLO_MAX 32768 /* with the headers of its records */

enum hello {
    HELLO_MORE, /* too few bytes to tell; never with HELLO_MAX of them */
    HELLO_NOT_TLS,
    HELLO_NAMELESS,
    HELLO_NAMED,
    HELLO_BAD, /* TLS, but malformed, ambiguous or too long: a server might read any name in it */
};

/* With HELLO_NAMED, `name` is in lower case and has no last dot. */
enum hello hello_parse(const uint8_t *bytes, size_t size, char name[static DNS_NAME_MAX + 1]);

/* supervisor/net/relay/proxy.h - parse the host's HTTPS_PROXY and NO_PROXY. No I/O.
 * Promises: the URL's user and password appear in proxy_request's result and nowhere else. */
#pragma once

#include "util/base.h"

struct proxy {
    const char *url_error; /* why the URL cannot be used, or NULL */
    char *host;            /* NULL without a usable URL */
    uint16_t port;
    char *credentials; /* in base64, or NULL */
    char *no_proxy;    /* the list as it was written, or NULL */
};

void proxy_from_environment(struct proxy *proxy);
void proxy_free(struct proxy *proxy);

/* Whether a connection is meant for the proxy. `host` is a name in lower case, or an address. This
 * holds for a bad URL too, so that nothing meant for a proxy goes out directly. */
bool proxy_applies(const struct proxy *proxy, const char *host, uint16_t port);
/* The text of the CONNECT request, for the caller to free. */
char *proxy_request(const struct proxy *proxy, const char *host, uint16_t port);

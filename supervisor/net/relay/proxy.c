#include "supervisor/net/relay/proxy.h"

#include <arpa/inet.h>
#include <ctype.h>

#include "supervisor/net/socket/addr.h"
#include "util/text.h"

enum {
    HTTP_PORT = 80,
    URL_MAX = 4096
};

/* Returns -1 unless `text` is a decimal number of at most `most`. */
static long read_number(const char *text, long most)
{
    if (!*text || text[strspn(text, "0123456789")])
        return -1;
    long number = strtol(text, NULL, 10);
    return number <= most ? number : -1;
}

/* Split "host", "host:port", "[v6]", "[v6]:port" or a bare IPv6 address in place, and return the
 * host. The port is 0 when there is none, and -1 when it is bad. */
static char *split_port(char *text, long *port)
{
    char *colon = strrchr(text, ':'), *bracket = strchr(text, ']');
    if (text[0] == '[' && bracket && (!bracket[1] || bracket + 1 == colon)) {
        colon = bracket[1] ? colon : NULL;
        *bracket = '\0';
        text++;
    } else if (colon != strchr(text, ':')) {
        colon = NULL;
    }
    *port = 0;
    if (colon) {
        *colon = '\0';
        long number = read_number(colon + 1, UINT16_MAX);
        *port = number > 0 ? number : -1;
    }
    return text;
}

/* Turn the URL's "user:password", with its %XX escapes, into the form that Basic authentication
 * takes. */
static char *encode_credentials(const char *written)
{
    OWNED_BUF plain = {0};
    for (const char *at = written; *at; at++) {
        if (*at == '%' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
            buf_putc(&plain, (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16));
            at += 2;
        } else {
            buf_putc(&plain, *at);
        }
    }
    if (!strchr(written, ':'))
        buf_putc(&plain, ':');
    struct buf encoded = {0};
    text_add_base64(&encoded, plain.data, plain.len);
    return buf_take(&encoded);
}

static bool is_host(const char *text)
{
    struct in6_addr address;
    if (inet_pton(AF_INET6, text, &address) == 1)
        return true;
    for (const char *at = text; *at; at++)
        if (!isalnum((uint8_t)*at) && !strchr("-_.", *at))
            return false;
    return *text != '\0';
}

/* Returns what is wrong with the URL, or NULL. The text never quotes the URL, which may hold a
 * password. */
static const char *parse_url(struct proxy *proxy, const char *url)
{
    if (strlen(url) > URL_MAX)
        return "it is longer than 4096 bytes";
    if (strncasecmp(url, "http://", strlen("http://")) == 0)
        url += strlen("http://");
    else if (strstr(url, "://"))
        return "only http:// proxies are supported";

    const char *at = strrchr(url, '@'), *after_user = at ? at + 1 : url;
    OWNED char *authority = xstrndup(after_user, strcspn(after_user, "/"));
    long port;
    const char *host = split_port(authority, &port);
    if (port < 0)
        return "its port is not a number from 1 to 65535";
    if (!is_host(host))
        return "it names no valid host";
    proxy->host = xstrdup(host);
    proxy->port = port ? (uint16_t)port : HTTP_PORT;
    if (at) {
        OWNED char *written = xstrndup(url, (size_t)(at - url));
        proxy->credentials = encode_credentials(written);
    }
    return NULL;
}

static const char *first_set(const char *name, const char *other)
{
    const char *value = getenv(name);
    return value && *value ? value : getenv(other);
}

void proxy_from_environment(struct proxy *proxy)
{
    const char *url = first_set("https_proxy", "HTTPS_PROXY");
    *proxy = (struct proxy){.no_proxy = xstrdup(first_set("no_proxy", "NO_PROXY"))};
    if (url && *url)
        proxy->url_error = parse_url(proxy, url);
}

void proxy_free(struct proxy *proxy)
{
    free(proxy->host);
    free(proxy->credentials);
    free(proxy->no_proxy);
}

static bool in_cidr_range(char *range, int family, const uint8_t *address)
{
    uint8_t first[sizeof(struct in6_addr)];
    const char *start = strsep(&range, "/");
    long width = family == AF_INET ? 32 : 128, bits = range ? read_number(range, width) : width;
    return bits >= 0 && inet_pton(family, start, first) == 1 &&
           addr_in_prefix(address, first, (unsigned)bits);
}

static bool in_domain(const char *domain, const char *name)
{
    domain += strspn(domain, "*.");
    size_t length = strlen(domain), whole = strlen(name);
    if (length > 0 && domain[length - 1] == '.')
        length--;
    return length > 0 && length <= whole &&
           strncasecmp(name + whole - length, domain, length) == 0 &&
           (length == whole || name[whole - length - 1] == '.');
}

static bool matches_no_proxy(char *entry, const char *host, uint16_t port)
{
    long only_port;
    char *pattern = split_port(entry, &only_port);
    if (only_port != 0 && only_port != port)
        return false;
    if (streq(pattern, "*"))
        return true;
    uint8_t address[sizeof(struct in6_addr)];
    int family = strchr(host, ':') ? AF_INET6 : AF_INET;
    return inet_pton(family, host, address) == 1 ? in_cidr_range(pattern, family, address)
                                                 : in_domain(pattern, host);
}

bool proxy_applies(const struct proxy *proxy, const char *host, uint16_t port)
{
    OWNED char *list = xstrdup(proxy->no_proxy);
    for (char *rest = list, *entry; (entry = strsep(&rest, ", \t"));)
        if (*entry && matches_no_proxy(entry, host, port))
            return false;
    return proxy->host || proxy->url_error;
}

char *proxy_request(const struct proxy *proxy, const char *host, uint16_t port)
{
    OWNED char *target =
        strchr(host, ':') ? xasprintf("[%s]:%u", host, port) : xasprintf("%s:%u", host, port);
    struct buf request = {0};
    buf_printf(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n", target, target);
    if (proxy->credentials)
        buf_printf(&request, "Proxy-Authorization: Basic %s\r\n", proxy->credentials);
    buf_puts(&request, "\r\n");
    return buf_take(&request);
}

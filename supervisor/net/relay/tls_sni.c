#include "supervisor/net/relay/tls_sni.h"

enum {
    RECORD_CHANGE_CIPHER = 20,
    RECORD_HANDSHAKE = 22,
    RECORD_DATA = 23,
    RECORD_HEADER = 5,
    MAJOR_VERSION = 3,
    MAJOR_VERSION_LAX = 15, /* some servers accept up to this in the first record */
    CLIENT_HELLO = 1,
    VERSION_AND_RANDOM = 34,
    EXTENSION_SERVER_NAME = 0,
    NAME_TYPE_HOST = 0,
};

/* The bytes that are left to parse. Only take() advances it, and take() checks the bounds. */
struct span {
    const uint8_t *at;
    size_t left;
};

static bool take(struct span *from, size_t count, struct span *part)
{
    if (count > from->left)
        return false;
    *part = (struct span){from->at, count};
    from->at += count;
    from->left -= count;
    return true;
}

static bool take_number(struct span *from, size_t width, size_t *number)
{
    struct span digits;
    if (!take(from, width, &digits))
        return false;
    *number = 0;
    for (size_t i = 0; i < width; i++)
        *number = *number << 8 | digits.at[i];
    return true;
}

/* Take a TLS vector: a length of `width` bytes, and then that many bytes. */
static bool take_vector(struct span *from, size_t width, struct span *part)
{
    size_t length;
    return take_number(from, width, &length) && take(from, length, part);
}

/* The extension must hold exactly one name, because servers disagree on which of several counts. */
static bool read_name(struct span extension, char *name)
{
    struct span list, host;
    size_t type;
    if (!take_vector(&extension, 2, &list) || extension.left || !take_number(&list, 1, &type) ||
        type != NAME_TYPE_HOST || !take_vector(&list, 2, &host) || list.left)
        return false;
    if (host.left > 0 && host.at[host.left - 1] == '.')
        host.left--;
    if (host.left == 0 || host.left > DNS_NAME_MAX || host.at[host.left - 1] == '.')
        return false;
    for (size_t i = 0; i < host.left; i++)
        name[i] = (char)(host.at[i] >= 'A' && host.at[i] <= 'Z' ? host.at[i] + 32 : host.at[i]);
    name[host.left] = '\0';
    return strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.") == host.left;
}

static enum tls_sni read_body(struct span body, char *name)
{
    struct span skipped, extensions;
    /* The three vectors are the session id, the cipher suites and the compression methods. */
    if (!take(&body, VERSION_AND_RANDOM, &skipped) || !take_vector(&body, 1, &skipped) ||
        !take_vector(&body, 2, &skipped) || !take_vector(&body, 1, &skipped))
        return TLS_SNI_UNREADABLE;
    if (body.left == 0)
        return TLS_SNI_ABSENT;
    if (!take_vector(&body, 2, &extensions) || body.left)
        return TLS_SNI_UNREADABLE;

    enum tls_sni found = TLS_SNI_ABSENT;
    while (extensions.left) {
        struct span extension;
        size_t type;
        if (!take_number(&extensions, 2, &type) || !take_vector(&extensions, 2, &extension))
            return TLS_SNI_UNREADABLE;
        if (type != EXTENSION_SERVER_NAME)
            continue;
        if (found == TLS_SNI_FOUND || !read_name(extension, name))
            return TLS_SNI_UNREADABLE;
        found = TLS_SNI_FOUND;
    }
    return found;
}

/* A ClientHello may be cut into several records, so join their contents until it is whole. `joined`
 * cannot overflow, as `wire` holds at most TLS_SNI_BYTES_MAX bytes. */
static enum tls_sni read_records(struct span wire, char *name)
{
    uint8_t joined[TLS_SNI_BYTES_MAX];
    size_t count = 0;
    for (struct span header, content; take(&wire, RECORD_HEADER, &header);) {
        size_t length = (size_t)header.at[3] << 8 | header.at[4];
        if (header.at[0] != RECORD_HANDSHAKE || length == 0)
            return TLS_SNI_UNREADABLE;
        if (!take(&wire, length, &content))
            break;
        memcpy(joined + count, content.at, length);
        count += length;
        if (joined[0] != CLIENT_HELLO)
            return TLS_SNI_UNREADABLE;
        struct span message = {joined + 1, count - 1}, body;
        if (take_vector(&message, 3, &body))
            return read_body(body, name);
    }
    return TLS_SNI_INCOMPLETE;
}

enum tls_sni tls_sni_parse(const uint8_t *bytes, size_t size, char name[static DNS_NAME_MAX + 1])
{
    /* Every type of record counts as TLS, since a server may skip an alert before the hello. */
    if (size > 0 && (bytes[0] < RECORD_CHANGE_CIPHER || bytes[0] > RECORD_DATA))
        return TLS_SNI_NOT_TLS;
    if (size < 2)
        return TLS_SNI_INCOMPLETE;
    if (bytes[1] != MAJOR_VERSION) {
        if (bytes[0] != RECORD_HANDSHAKE || bytes[1] > MAJOR_VERSION_LAX)
            return TLS_SNI_NOT_TLS;
        if (size <= RECORD_HEADER)
            return TLS_SNI_INCOMPLETE;
        if (bytes[RECORD_HEADER] != CLIENT_HELLO)
            return TLS_SNI_NOT_TLS;
    }
    enum tls_sni found = read_records(
        (struct span){bytes, size < TLS_SNI_BYTES_MAX ? size : TLS_SNI_BYTES_MAX}, name);
    return found == TLS_SNI_INCOMPLETE && size >= TLS_SNI_BYTES_MAX ? TLS_SNI_UNREADABLE : found;
}

enum tls_sni_action tls_sni_check(const uint8_t *bytes, size_t size, bool ended,
                                  struct net_observer *observer)
{
    char name[DNS_NAME_MAX + 1];
    enum tls_sni found = tls_sni_parse(bytes, size, name);
    if (found == TLS_SNI_INCOMPLETE && !ended)
        return TLS_SNI_HOLD;
    /* Bytes that name no server, as when they end in mid-hello, can pick no other site. */
    if (found != TLS_SNI_FOUND && found != TLS_SNI_UNREADABLE)
        return TLS_SNI_SEND;
    bool allowed = observer->admits(observer, found == TLS_SNI_FOUND ? name : NULL);
    return allowed ? TLS_SNI_SEND : TLS_SNI_RESET;
}

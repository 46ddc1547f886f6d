/* tests/fuzz/tls.c - fuzz a client's first bytes. A result must stand whatever follows, and however
 * the records are cut. */
#include "tests/fuzz/fuzz.h"

#include "supervisor/net/relay/tls_sni.h"

/* The same handshake bytes, in records of at most `step`. */
static void recut(struct buf *out, const uint8_t *data, size_t size, size_t step)
{
    for (size_t at = 0, end; at + 5 <= size && data[at] == 22; at = end) {
        end = at + 5 + ((size_t)data[at + 3] << 8 | data[at + 4]);
        for (size_t i = at + 5; end <= size && i < end; i += step) {
            uint8_t header[] = {22, 3, 1, 0, (uint8_t)(step < end - i ? step : end - i)};
            buf_add(out, header, sizeof header);
            buf_add(out, data + i, header[4]);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char name[DNS_NAME_MAX + 1], again[DNS_NAME_MAX + 1];
    enum tls_sni whole = tls_sni_parse(data, size, name);
    if (size == 0)
        return 0;
    enum tls_sni part = tls_sni_parse(data, size * data[size - 1] / 256, again);
    assert(part == TLS_SNI_INCOMPLETE || part == whole);
    assert(part != TLS_SNI_FOUND || streq(name, again));
    if (whole != TLS_SNI_FOUND)
        return 0;

    assert(name[0] && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-_.")]);
    OWNED_BUF cut = {0};
    recut(&cut, data, size, 1 + data[size - 1] % 64);
    if (cut.len <= TLS_SNI_BYTES_MAX) {
        assert(tls_sni_parse((const uint8_t *)cut.data, cut.len, again) == TLS_SNI_FOUND);
        assert(streq(name, again));
    }
    return 0;
}

/* tests/fuzz/services.c - fuzz what the services read of the agent's bytes: a push, a payload to
 * sign, a request to an API, and a remote's URL. */
#include "tests/fuzz/fuzz.h"

#include <jansson.h>

#include "supervisor/secrets/parse/api_request.h"
#include "supervisor/secrets/parse/push_request.h"
#include "supervisor/secrets/parse/signed_payload.h"
#include "supervisor/services/remotes.h"

/* A result stands whatever follows. */
static void check_push(const char *bytes, size_t size)
{
    OWNED_PUSH whole = {0};
    OWNED_PUSH part = {0};
    enum push_state state = push_request_parse(&whole, bytes, size);
    enum push_state early = push_request_parse(&part, bytes, size / 2);
    assert(early == PUSH_INCOMPLETE || (early == state && part.words.count == whole.words.count));
    assert(whole.length <= size && (state != PUSH_REFUSED || whole.refusal));
    for (size_t i = 0; i < whole.words.count; i++)
        assert(!strchr(whole.words.items[i], '\n'));
}

static void check_payload(const char *text)
{
    OWNED char *signer = NULL;
    if (signed_payload_parse(text, &signer))
        assert(ends_with(signer, ">") && !strchr(signer, '\n') && strstr(text, "\n\n"));
}

/* The text is tried as a body, and as the query of one. */
static void check_api(const char *text)
{
    OWNED_API_REQUEST raw;
    api_request_parse(&raw, "POST", "/a", false, text, strlen(text));
    assert(raw.writes);
    json_auto_t *json = json_pack("{ss}", "query", text);
    OWNED char *body = json_dumps(json, 0);
    OWNED_API_REQUEST query;
    api_request_parse(&query, "POST", "/graphql", true, body, body ? strlen(body) : 0);
    assert(query.writes == (query.operation != NULL));
    assert(query.writes || !(starts_with(text, "mutation ") || starts_with(text, "mutation{")));
    assert(!query.operation || !strpbrk(query.operation, "/. "));
}

static void check_url(const char *text)
{
    OWNED_ADDRESS address;
    remote_address_parse(&address, text);
    if (address.transport != TRANSPORT_SSH && address.transport != TRANSPORT_HTTPS)
        return;
    assert(*address.host != '-' && *address.path != '-' &&
           !strpbrk(address.host, " ;$`'\"|&(\\\n"));
    assert(!address.user || (*address.user != '-' && !strpbrk(address.user, " ;$`'\"|&(\\\n:")));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    OWNED char *text = xstrndup(size ? (const char *)data : "", size);
    check_push((const char *)data, size);
    check_payload(text);
    check_api(text);
    check_url(text);
    return 0;
}

/* supervisor/secrets/helper/upstream.h - send one request to a key's real server, the
 * "upstream", and read the reply with the key masked. The calls block, and data moves only during a
 * call, so memory stays bounded. */
#pragma once

#include <curl/curl.h>

#include "supervisor/secrets/helper/keyring.h"
#include "util/buf.h"
#include "util/strv.h"

/* Start from {0}, and fill in the first group. */
struct upstream {
    CURLM *pool;
    int client; /* the sandbox's connection; the request ends when that closes */
    struct key *key;
    bool keyless; /* the agent uses its own login, so no key is added */
    const char *method;
    const char *target; /* what follows the base URL: empty, or beginning with / or ? */
    struct strv sent_headers;
    bool has_body;
    bool masked_later; /* the caller reads a reply of status 200 itself, and masks what it passes on
                        */
    curl_off_t body_length; /* -1: not known */

    /* The results of upstream_await. */
    long status;
    struct strv headers;
    struct err error;

    /* Private. */
    CURL *easy;
    struct curl_slist *header_list;
    char *value; /* the key as it was sent, or NULL */
    struct buf body, reply;
    size_t body_sent;
    bool body_whole, body_dropped, finished;
    char detail[CURL_ERROR_SIZE];
};

void upstream_begin(struct upstream *up);
/* Send the next part of the body. A failure shows in upstream_await. */
void upstream_send(struct upstream *up, const char *bytes, size_t count);
/* End the body, and wait for `status` and `headers`, or else `error`. After a 401 the request is
 * sent once more, if the key's command gives a new value and the body was small enough to keep. */
MUST_USE bool upstream_await(struct upstream *up);
/* Read more of the reply's body. Returns 0 at its end, and -1 if it was cut short. */
ssize_t upstream_read(struct upstream *up, char *bytes, size_t most);
/* Overwrite the key wherever it is in these bytes. */
void upstream_mask(const struct upstream *up, char *bytes, size_t count);
/* Afterwards it can be used for another request. */
void upstream_free(struct upstream *up);

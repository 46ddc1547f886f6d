/* supervisor/secrets/helper/upstream.h - one request to a key's origin, driven by its caller.
 * The calls block, and a transfer moves only during one, so memory stays bounded. */
#pragma once

#include <curl/curl.h>

#include "supervisor/secrets/helper/keyring.h"

/* Start from {0}, and fill in the first group. */
struct upstream {
    CURLM *pool;
    int client; /* a socket; the request ends when its peer leaves */
    struct key *key;
    bool keyless;
    const char *method;
    const char *target; /* empty, or from / or ? on */
    struct strv sent_headers;
    bool has_body;
    curl_off_t body_length; /* -1: not known */

    long status;
    struct strv headers;
    struct err error;

    CURL *easy;
    struct curl_slist *header_list;
    char *value;
    struct buf body, reply;
    size_t body_sent;
    bool body_whole, body_dropped, has_headers, finished;
    char detail[CURL_ERROR_SIZE];
};

void upstream_begin(struct upstream *up);
void upstream_send(struct upstream *up, const char *bytes, size_t count);
/* The body is complete. Wait for `status` and `headers`, or else `error`. */
MUST_USE bool upstream_await(struct upstream *up);
/* More of the reply; 0 at its end, and -1 if it was cut short. */
ssize_t upstream_read(struct upstream *up, char *bytes, size_t most);
void upstream_free(struct upstream *up);

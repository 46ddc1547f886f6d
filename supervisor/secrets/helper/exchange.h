/* supervisor/secrets/helper/exchange.h - one HTTP request from the sandbox, and the routes that
 * decide where it goes. serve.c holds the body back until the route lets it go. */
#pragma once

#include "supervisor/secrets/helper/grants.h"
#include "supervisor/secrets/helper/upstream.h"

struct exchange;

enum route_step {
    ROUTE_MORE,     /* it needs more of the body */
    ROUTE_SEND,     /* up.key and up.target are set */
    ROUTE_ANSWERED, /* by exchange_answer or exchange_refuse */
};

struct route {
    /* Called after the headers, and after each part of the body, until it gives another step. */
    enum route_step (*examine)(struct exchange *exchange);
    /* Called when the server's headers have come; may be NULL. With ROUTE_MORE, the server's reply
     * is passed on; with ROUTE_SEND the held body is sent again. */
    enum route_step (*replied)(struct exchange *exchange);
};

struct exchange {
    char *target;     /* the path and query, not decoded */
    const char *path; /* decoded */
    const char *method;
    struct strv headers; /* "NAME: VALUE", for those that may be passed on */
    const char *host;
    struct asker asker;

    const struct route *route;
    enum route_step step;
    struct buf held; /* the start of the body */
    bool whole;      /* that is all of it */

    size_t number;
    struct grant grant;
    const char *purpose; /* for which a login would be judged; NULL once one has been */
    char *files;         /* what an LFS batch is about, in words */
    bool uploads;        /* of such a batch */
    struct key own_key;  /* for a route with no key of the keyring */
    char *own_url;
    struct upstream up;

    unsigned status; /* of an answer that is made here */
    const char *type;
    struct buf answer;
};

/* The value of one of the request's headers, or NULL. */
const char *exchange_header(const struct exchange *exchange, const char *name);
/* The same for the server's reply. */
const char *exchange_reply_header(const struct exchange *exchange, const char *name);
/* Send to `url` and `target` with this Authorization header, or with none if it is empty. */
enum route_step exchange_send_to(struct exchange *exchange, const char *url, const char *target,
                                 const char *login);
/* Answer with what the caller has put in `answer`. */
enum route_step exchange_answer(struct exchange *exchange, unsigned status, const char *type);
/* Answer with an error that clients of APIs, and git, display. */
enum route_step exchange_refuse(struct exchange *exchange, unsigned status, const char *why);

extern const struct route key_route, gh_route; /* api_routes.c */
extern const struct route git_route;           /* git_route.c */

/* git_route.c, for clients.c: make a grant of what an LFS service says about one action. Returns
 * what the agent gets in its place, or NULL if it cannot be used. */
json_t *git_route_wrap_action(json_t *action, struct grant *grant);

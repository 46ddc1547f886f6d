/* supervisor/secrets/wire.h - what agentsup and agentsup-keys agree on. */
#pragma once

#include <stdint.h>

#define KEYS_PROGRAM "agentsup-keys"
#define API_UNKNOWN_FIELD "unknown" /* stands for what a GraphQL mutation does not spell out */

/* The descriptors with which the helper starts. A socket that is not needed is /dev/null. */
enum {
    KEYS_CHANNEL_FD = 3, /* carries reports; the helper ends when it closes */
    KEYS_CONFIG_FD,      /* a JSON object: "keys", and what services_describe adds */
    KEYS_LISTENER_FD,    /* a TCP socket on the sandbox's loopback */
    KEYS_CALLS_FD,       /* carries a new socket for each call */
    KEYS_CLIENTS_FD,     /* the socket to which agentsup-client connects */
    KEYS_GH_FD,          /* the socket to which gh sends its requests */
    KEYS_FD_END,
};

/* A call is a packet of words from the helper, which the supervisor answers with "ok" and any
 * results, or with "no" and a line for the agent. Its second word is the process that wants it, or
 * 0, and its third that process's folder. Closing the socket cancels it. The others:
 *   key INDEX                     -> the key's new value
 *   request METHOD ORIGIN PATH LOGIN REACH SUMMARY DETAIL...
 *                                 -> gh's token, if LOGIN is its host's name. REACH is "write",
 *                                 "read", "link" for a page that a reply named, or "mutation" if
 *                                 PATH ends in /FIELD+FIELD...
 *   reach URL                     -> "open" if a rule allows connecting there
 *   direct                        a git goes to its remote by itself
 *   route URL                     -> "serve"; "list" if only the refs may be listed; or "probe" if
 *                                 git should first try by itself
 *   login URL PURPOSE FILES       -> an Authorization header, or "". PURPOSE is "fetch", "upload",
 *                                 or "list" for what comes before a push's refs are known
 *   push URL KEYLESS WORD...      each WORD is "OLD NEW REF", or "-o OPTION"
 *   stream URL SERVICE PROTOCOL   -> two pipes, to and from the remote, and "list" if nothing may
 *                                 be sent. The helper may then send "slow", and gets
 *                                 "exit" STATUS TEXT in the end
 *   lfs URL OPERATION             -> what git-lfs-authenticate printed
 *   sign PROGRAM KIND PAYLOAD     -> the signature */
enum {
    CALL_PID = 1,
    CALL_CWD,
    CALL_FIRST, /* the first of the call's own words */
};

/* One packet from the helper to agentsup. */
struct keys_report {
    enum {
        KEYS_USE,     /* a request has arrived */
        KEYS_TRAFFIC, /* a request has ended: see sent, received and duration_ms */
        KEYS_PROBLEM  /* `problem` is for the person */
    } kind;
    uint32_t key; /* the key's index in the JSON array */
    uint64_t sent, received;
    int64_t duration_ms;
    char problem[512];
};

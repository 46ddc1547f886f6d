/* supervisor/approvals/wire.h - the packets of the control socket, and its address. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "supervisor/approvals/control.h"

enum {
    WIRE_VERSION = 1,
    WIRE_TEXT_MAX = 4096,
};

enum wire_command {
    WIRE_RELOAD,
    WIRE_ALLOW,
    WIRE_DENY,
    WIRE_GRANT_READ_ONLY, /* `message` is the path; `remember` is not 0 for always */
    WIRE_GRANT_GATED,
    WIRE_KILL,  /* deny, and end the command */
    WIRE_STOP,  /* after the reply, the connection stays open until the session has ended */
    WIRE_WATCH, /* after the reply, see run_state.h */
    WIRE_SHELL, /* after the reply, see sandbox/enter/shell.h */
};

struct wire_request {
    uint64_t ticket;
    uint16_t version, command, remember;
    char message[CONTROL_MESSAGE_MAX + 1];
    uint8_t suggestion; /* the rule to remember, from 1; or 0 for the question's default */
};

struct wire_reply {
    uint8_t ok;
    char text[WIRE_TEXT_MAX];
};

#define WIRE_NOT_UNDERSTOOD "the session did not understand; use the agentsup that started it"
#define WIRE_SUFFIX ".sock"

/* Open the folder that holds the sockets of running sessions. Returns -1 and errno on failure. */
int wire_open_folder(const char *state_dir);
/* The address names the folder by its descriptor, so it fits however long the folder's path is. */
struct sockaddr_un wire_address(int folder, const char *session);

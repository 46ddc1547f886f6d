/* policy/types/port.h - a TCP port of the sandbox, as the network lists it for the screen. */
#pragma once

#include "util/base.h"

struct port_state {
    uint16_t number;
    bool listening; /* inside the sandbox */
    bool published; /* on the host */
};

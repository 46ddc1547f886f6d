/* supervisor/gate/call/installed.h - tell an installed development tool from a general file tool,
 * an interpreter or a loose script. Like a program's name, this guards against mistakes and is no
 * boundary. What rests on it is only whether to ask: a copy is kept either way. */
#pragma once

#include "supervisor/gate/call/call.h"

bool installed_tool_is_caller(const struct call *call);

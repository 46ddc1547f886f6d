#include "supervisor/net/socket/layout.h"

struct standin_range standin_range = {0xc6120000U, 0xfffe0000U}; /* 198.18.0.0/15 */

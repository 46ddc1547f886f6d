/* supervisor/services/local_status.h - what the supervisor knows of agentsup-local. */
#pragma once

#define LOCAL_PROGRAM "agentsup-local"
#define LOCAL_NOT_PUT_RIGHT 120 /* its status if a name that git obeys stays as a push left it */

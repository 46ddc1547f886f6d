/* supervisor/secrets/client_wire.h - what agentsup-client and agentsup-keys say to each other.
 * The client sends one packet: a verb, its folder, and the words below, with its standard input and
 * output. The reply is a status, a text for its standard error, and any result.
 *   stream URL SERVICE PROTOCOL   carry a fetch or a push between the two descriptors
 *   lfs URL OPERATION             -> what git-lfs-authenticate said, with a URL inside and no token
 *   route URL FORCE               -> a URL inside that stands for it; "" if none will; or "probe"
 *                                 to try directly first, unless FORCE is not empty
 *   direct                        git is about to go to its remote by itself
 *   sign PROGRAM PAYLOAD          -> the signature */
#pragma once

#define CLIENT_PROGRAM "agentsup-client"
#define CLIENT_SOCKET "/run/agentsup/socket"
#define GRANT_URL "http://127.0.0.1:%d/~%zu" /* the helper's port, and the number of a grant */
#define PAYLOAD_BYTES_MAX (100U << 10)

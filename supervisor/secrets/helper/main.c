/* supervisor/secrets/helper/main.c - agentsup-keys: add real keys to the sandbox's requests.
 * Runs in:  the host's namespaces, not dumpable, for as long as agentsup holds the channel.
 * Trusts:   its configuration. No byte of a request.
 * Promises: a key is sent only to its own URL's origin, and is masked in every reply. */
#include <curl/curl.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "supervisor/secrets/helper/keyring.h"
#include "supervisor/secrets/helper/serve.h"
#include "supervisor/secrets/wire.h"

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || !keyring_load()) {
        say("only agentsup starts " KEYS_PROGRAM);
        return EXIT_FAILURE;
    }
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !serve_start(KEYS_LISTENER_FD))
        return EXIT_FAILURE;
    /* agentsup never writes to the channel, so this returns when agentsup ends. */
    char byte;
    (void)TEMP_FAILURE_RETRY(read(KEYS_CHANNEL_FD, &byte, 1));
    _exit(EXIT_SUCCESS);
}

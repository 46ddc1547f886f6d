/* supervisor/secrets/helper/main.c - agentsup-keys: read what the sandbox sends to the services,
 * and add real keys to its requests.
 * Runs in:  the host's namespaces, confined and not dumpable, for as long as agentsup holds the
 *           channel.
 * Trusts:   its configuration. No byte of a request.
 * Promises: a key is sent only to its own URL's origin, and is masked in every reply. */
#include <curl/curl.h>
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "supervisor/secrets/helper/clients.h"
#include "supervisor/secrets/helper/confine.h"
#include "supervisor/secrets/helper/keyring.h"
#include "supervisor/secrets/helper/serve.h"
#include "supervisor/secrets/wire.h"

static bool is_socket(int fd)
{
    struct stat st;
    return fstat(fd, &st) == 0 && S_ISSOCK(st.st_mode);
}

int main(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || !keyring_load()) {
        say("only agentsup starts " KEYS_PROGRAM);
        return EXIT_FAILURE;
    }
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !confine() ||
        !serve_start(KEYS_LISTENER_FD, false) ||
        (is_socket(KEYS_GH_FD) && !serve_start(KEYS_GH_FD, true)) ||
        (is_socket(KEYS_CLIENTS_FD) && !clients_start(KEYS_CLIENTS_FD)))
        _exit(EXIT_FAILURE);
    /* agentsup never writes to the channel, so this returns when agentsup ends. */
    char byte;
    (void)TEMP_FAILURE_RETRY(read(KEYS_CHANNEL_FD, &byte, 1));
    _exit(EXIT_SUCCESS);
}

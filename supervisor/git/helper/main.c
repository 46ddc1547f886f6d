/* supervisor/git/helper/main.c - agentsup-git, which answers the supervisor's requests about
 * repositories. supervisor/git/wire.h has the protocol. */
#include <unistd.h>

#include "supervisor/git/helper/helper.h"

static bool start_libgit2(void)
{
    if (git_libgit2_init() < 0)
        return false;
    /* Look for no system or global configuration. Only that of a repository is read. */
    for (int level = GIT_CONFIG_LEVEL_PROGRAMDATA; level <= GIT_CONFIG_LEVEL_GLOBAL; level++)
        git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
    /* No user is mapped in the helper's namespace, so every file seems to have another owner. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    /* Neither changes anything that the helper reads. */
    const char *extensions[] = {"worktreeconfig", "partialclone"};
    return git_libgit2_opts(GIT_OPT_SET_EXTENSIONS, extensions, COUNT(extensions)) == 0;
}

static bool serve(const struct strv *request)
{
    OWNED_STRV reply = {0};
    OWNED_STRV unused = {0};
    OWNED_BUF packet = {0};
    OWNED_BUF raw = {0};
    char **words = request->items;
    if (request->count == 3 && streq(words[0], WIRE_FACTS))
        facts_reply(words[1], words[2], &reply);
    else if (request->count >= 3 && streq(words[0], WIRE_AT_RISK))
        at_risk_of(words[1], words + 2, &reply);
    else if (request->count >= 3 && streq(words[0], WIRE_LOSES) &&
             at_risk_of(words[1], words + 2, &unused))
        strv_add(&reply, "0");
    else if (request->count == 4 && streq(words[0], WIRE_UPDATE))
        ref_update_describe(words[1], words[2], words[3], &reply);
    else if (request->count == 2 && streq(words[0], WIRE_COMPARE) &&
             compare_texts(strtoul(words[1], NULL, 10), &raw))
        strv_add_owned(&reply, xasprintf("%zu", raw.len));
    if (!reply.count)
        strv_add(&reply, "");
    return wire_pack(&reply, &packet) && wire_send(WIRE_SOCKET, &packet) &&
           wire_send_raw(WIRE_SOCKET, &raw);
}

int main(int argc, char **argv)
{
    struct err e;
    if (argc < 2) {
        say(GIT_PROGRAM " is started by agentsup, not by hand");
        return 2;
    }
    /* This comes before libgit2 reads anything that the agent could have written. */
    if (!confine(&e)) {
        say("%s", e.text);
        _exit(1);
    }
    if (!start_libgit2())
        _exit(1);
    repo_set_trees(argv + 1);
    for (;;) {
        OWNED_STRV request = {0};
        if (!wire_receive(WIRE_SOCKET, &request) || !serve(&request))
            _exit(0); /* exit handlers would make calls that the filter refuses */
    }
}

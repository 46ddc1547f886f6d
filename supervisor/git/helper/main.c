/* agentsup-git - answers agentsup's questions about repositories. See supervisor/git/wire.h. */
#include <unistd.h>

#include "supervisor/git/helper/helper.h"

static bool start_libgit2(void)
{
    if (git_libgit2_init() < 0)
        return false;
    for (int level = GIT_CONFIG_LEVEL_PROGRAMDATA; level <= GIT_CONFIG_LEVEL_GLOBAL; level++)
        git_libgit2_opts(GIT_OPT_SET_SEARCH_PATH, level, "");
    /* No user is mapped in our namespace, so owners say nothing. */
    git_libgit2_opts(GIT_OPT_SET_OWNER_VALIDATION, 0);
    return true;
}

static bool answer(const struct strv *request)
{
    OWNED_STRV reply = {0};
    char **words = request->items;
    if (request->count == 3 && streq(words[0], "facts"))
        strv_add_owned(&reply, xasprintf("%u", facts_of(words[1], words[2])));
    else if (request->count >= 3 && streq(words[0], "stake"))
        at_risk_of(words[1], words + 2, &reply);
    if (!reply.count)
        strv_add(&reply, "");
    return wire_send(WIRE_SOCKET, &reply);
}

int main(int argc, char **argv)
{
    struct err e;
    if (argc < 2) {
        say(GIT_PROGRAM " is started by agentsup, not by hand");
        return 2;
    }
    if (!confine(&e)) {
        say("%s", e.text);
        _exit(1);
    }
    if (!start_libgit2())
        _exit(1);
    repo_set_trees(argv + 1);
    for (;;) {
        OWNED_STRV request = {0};
        if (!wire_receive(WIRE_SOCKET, &request) || !answer(&request))
            _exit(0); /* exit handlers would need calls that we have given up */
    }
}

#include "supervisor/git/helper/command.h"
#include "util/buf.h"

static char *default_remote(git_repository *repo)
{
    git_reference *head = NULL;
    git_config *config = NULL;
    const char *branch = git_repository_head(&head, repo) ? "" : git_reference_shorthand(head);
    OWNED char *for_push = xasprintf("branch.%s.pushRemote", branch);
    OWNED char *for_pull = xasprintf("branch.%s.remote", branch);
    const char *keys[] = {for_push, "remote.pushDefault", for_pull}, *value = NULL;
    if (git_repository_config_snapshot(&config, repo) == 0)
        for (size_t i = 0; i < COUNT(keys) && !value; i++)
            git_config_get_string(&value, config, keys[i]);
    char *name = xstrdup(value ? value : "origin");
    git_config_free(config);
    git_reference_free(head);
    return name;
}

/* A token can stand as the user, as the password or in the query. */
static void add_url(struct buf *text, const char *url)
{
    const char *scheme_end = strstr(url, "://");
    if (!scheme_end) {
        buf_puts(text, url);
        return;
    }
    const char *rest = scheme_end + strlen("://"), *at = strrchr(rest, '@');
    buf_add(text, url, (size_t)(rest - url));
    if (at)
        rest = at + 1;
    buf_add(text, rest, strcspn(rest, "?#"));
}

static bool has_refspec(const struct command *c, char first)
{
    for (size_t i = 1; i < c->operands.count; i++)
        if (c->operands.items[i][0] == first && c->operands.items[i][1])
            return true;
    return false;
}

static const char *danger(const struct command *c)
{
    if (command_has(c, 0, "mirror"))
        return "can discard commits and branches on";
    if (command_has(c, 'f', "force-with-lease") || has_refspec(c, '+'))
        return "can discard commits on";
    if (command_has(c, 'd', "delete") || command_has(c, 0, "prune") || has_refspec(c, ':'))
        return "deletes branches or tags on";
    return "sends commits to";
}

char *push_describe(git_repository *repo, const struct command *c)
{
    OWNED_BUF text = {0};
    buf_printf(&text, "%s ", danger(c));
    if (c->configured || command_has(c, 0, "repo")) {
        buf_puts(&text, "a remote that the command line sets");
        return buf_take(&text);
    }
    OWNED char *name = c->operands.count ? xstrdup(c->operands.items[0]) : default_remote(repo);
    git_remote *remote = NULL;
    add_url(&text, name);
    if (git_remote_lookup(&remote, repo, name) == 0) {
        const char *url = git_remote_pushurl(remote);
        if (url || (url = git_remote_url(remote))) {
            buf_puts(&text, " (");
            add_url(&text, url);
            buf_putc(&text, ')');
        }
    }
    git_remote_free(remote);
    return buf_take(&text);
}

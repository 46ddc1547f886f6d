/* supervisor/git/helper/push.c - say where a `git push` goes, and what it can destroy there. */
#include "supervisor/git/helper/command.h"
#include "supervisor/git/helper/helper.h"

USE_TABLE(git_push_effects);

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

/* Leave out the user, the password and the query, any of which may hold a token. */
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

static const char *effect_of(const struct command *c)
{
    TABLE_EACH (row, table_git_push_effects) {
        bool applies = command_has(c, row->cells[0]);
        for (size_t i = 1; i < c->operands.count; i++) /* the first operand is the remote */
            applies |=
                cell_lists(row->cells[1], c->operands.items[i], 1) && c->operands.items[i][1];
        if (applies)
            return row->cells[2];
    }
    return "sends commits to";
}

char *push_describe(git_repository *repo, const struct command *c)
{
    OWNED_BUF text = {0};
    buf_printf(&text, "%s ", effect_of(c));
    if (c->sets_remote || command_has(c, "--repo")) {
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

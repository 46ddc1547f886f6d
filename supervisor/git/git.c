#include "supervisor/git/git.h"

#include <sys/eventfd.h>

#include "supervisor/git/channel.h"
#include "supervisor/git/ignore_history.h"
#include "supervisor/git/wire.h"
#include "util/fd.h"

struct git {
    struct journal journal;
    struct channel facts, stakes; /* two helpers, so that a slow status delays no delete */
    int cancelled;
};

struct git *git_new(const struct project *project, const struct sandbox *sandbox)
{
    struct git *git = xcalloc(1, sizeof(*git));
    (void)project;
    journal_open(&git->journal, sandbox->root, sandbox->git_excludes ? sandbox->git_excludes : "");
    git->cancelled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    channel_init(&git->facts, sandbox, git->journal.fd, git->cancelled);
    channel_init(&git->stakes, sandbox, git->journal.fd, git->cancelled);
    return git;
}

void git_cancel(struct git *git)
{
    eventfd_write(git->cancelled, 1);
}

void git_free(struct git *git)
{
    if (!git)
        return;
    channel_close(&git->facts);
    channel_close(&git->stakes);
    journal_close(&git->journal);
    fd_drop(&git->cancelled);
    free(git);
}

static bool are_facts(const struct strv *reply)
{
    char *end;
    unsigned long facts = strtoul(reply->items[0], &end, 10);
    return reply->count == 1 && end != reply->items[0] && !*end &&
           !(facts & ~(unsigned long)FACTS_FROM_GIT);
}

static bool fits(const struct strv *request)
{
    size_t size = 0;
    for (size_t i = 0; i < request->count; i++)
        size += strlen(request->items[i]) + 1;
    return size <= WIRE_BYTES_MAX;
}

unsigned git_facts(struct git *git, const char *path, const char *name)
{
    OWNED_STRV request = {0};
    OWNED_STRV reply = {0};
    strv_add(&request, "facts");
    strv_add(&request, path);
    strv_add(&request, name);
    if (!fits(&request) || !channel_ask(&git->facts, &request, are_facts, &reply))
        return FACT_UNSAVED;
    return (unsigned)strtoul(reply.items[0], NULL, 10);
}

static bool is_stake(const struct strv *reply)
{
    return reply->count <= WIRE_NAMES_MAX + 2; /* with the stake, and "and N more" */
}

bool git_at_risk(struct git *git, const char *cwd, const struct strv *argv, struct wording *wording)
{
    OWNED_STRV request = {0};
    OWNED_STRV reply = {0};
    strv_add(&request, "stake");
    strv_add(&request, cwd);
    strv_extend(&request, argv);
    if (!fits(&request) || !channel_ask(&git->stakes, &request, is_stake, &reply) ||
        !reply.items[0][0])
        return false;
    free(wording->at_risk);
    wording->at_risk = xstrdup(reply.items[0]);
    for (size_t i = 1; i < reply.count; i++)
        strv_add(&wording->details, reply.items[i]);
    return true;
}

void git_before_change(struct git *git, const char *path, bool may_be_folder)
{
    journal_before_change(&git->journal, path, may_be_folder);
}

#include "supervisor/git/git.h"

#include <sys/eventfd.h>

#include "supervisor/config/git_layout.h"
#include "supervisor/git/channel.h"
#include "supervisor/git/ignore_history.h"
#include "supervisor/git/ignored_folder.h"
#include "supervisor/git/wire.h"
#include "util/fd.h"
#include "util/path.h"
#include "util/text.h"

struct git {
    struct ignore_history history;
    struct ignored_folder ignored;
    struct channel facts, at_risk,
        compare;          /* apart, so that a slow `git status` delays no delete */
    int cancelled;        /* an eventfd */
    pthread_mutex_t lock; /* for `enclosed` */
    struct strv enclosed; /* the trees that lie inside a repository whose top is above them */
};

struct git *git_open(int root, const char *excludes)
{
    struct git *git = xcalloc(1, sizeof(*git));
    pthread_mutex_init(&git->lock, NULL);
    ignore_history_open(&git->history, root, excludes);
    git->ignored = (struct ignored_folder){root, .lock = PTHREAD_MUTEX_INITIALIZER};
    git->cancelled = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    channel_init(&git->facts, root, git->history.fd, git->cancelled);
    channel_init(&git->at_risk, root, git->history.fd, git->cancelled);
    channel_init(&git->compare, root, git->history.fd, git->cancelled);
    return git;
}

static bool has_repository_above(const char *tree)
{
    OWNED char *folder = xstrdup(tree);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = 0;
        if (git_layout_mode(*folder ? folder : "/", ".git"))
            return true;
    }
    return false;
}

bool git_is_enclosed(struct git *git, const char *path)
{
    bool enclosed = false;
    pthread_mutex_lock(&git->lock);
    for (size_t i = 0; i < git->enclosed.count; i++)
        enclosed |= path_below(path, git->enclosed.items[i]) != NULL;
    pthread_mutex_unlock(&git->lock);
    return enclosed;
}

void git_add_tree(struct git *git, const char *path)
{
    pthread_mutex_lock(&git->lock);
    if (has_repository_above(path))
        strv_add(&git->enclosed, path);
    pthread_mutex_unlock(&git->lock);
    channel_add_tree(&git->facts, path);
    channel_add_tree(&git->at_risk, path);
    channel_add_tree(&git->compare, path);
}

struct git *git_new(const struct sandbox *sandbox)
{
    struct git *git = git_open(sandbox->root, sandbox->plan.git_excludes);
    for (size_t i = 0; i < sandbox->zone_count; i++)
        if (sandbox->zones[i].kind == ZONE_GATED)
            git_add_tree(git, sandbox->zones[i].path);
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
    channel_close(&git->at_risk);
    channel_close(&git->compare);
    ignore_history_close(&git->history);
    ignored_folder_free(&git->ignored);
    fd_drop(&git->cancelled);
    strv_free(&git->enclosed);
    pthread_mutex_destroy(&git->lock);
    free(git);
}

/* The helper may claim only facts that are git's to know: not, say, that a file is the agent's. */
static bool is_facts_reply(const struct strv *reply)
{
    char *end;
    unsigned long facts = strtoul(reply->items[0], &end, 10);
    return reply->count == 2 && end != reply->items[0] && !*end &&
           !(facts & ~(unsigned long)FACTS_FROM_GIT);
}

unsigned git_facts(struct git *git, const char *path, const char *name)
{
    char *words[] = {WIRE_FACTS, (char *)path, (char *)name};
    OWNED_STRV reply = {0};
    struct ignored_question question = ignored_folder_ask(&git->ignored);
    if (!channel_ask(&git->facts, &(struct strv){words, COUNT(words), 0}, is_facts_reply, &reply,
                     NULL))
        return FACT_UNSAVED;
    unsigned facts = (unsigned)strtoul(reply.items[0], NULL, 10);
    size_t length = strtoul(reply.items[1], NULL, 10);
    if (length && length < strlen(name) && name[length] == '/')
        ignored_folder_note(&git->ignored, question, name, length);
    /* The helper sees no repository above a gated tree, and such a one may track any file. */
    if ((facts & FACT_UNVERSIONED) && git_is_enclosed(git, name))
        facts &= ~(unsigned)FACT_UNTRACKED;
    return facts;
}

bool git_is_known_ignored(struct git *git, const char *path)
{
    return ignored_folder_holds(&git->ignored, path);
}

static bool is_at_risk_reply(const struct strv *reply)
{
    return reply->count <= WIRE_NAMES_MAX + 2; /* the summary, the names, and "and N more" */
}

static bool ask_about_command(struct git *git, const char *question, const char *cwd,
                              const struct strv *argv, struct strv *reply)
{
    OWNED_STRV request = {0};
    strv_add(&request, question);
    strv_add(&request, cwd);
    strv_extend(&request, argv);
    return channel_ask(&git->at_risk, &request, is_at_risk_reply, reply, NULL) &&
           reply->items[0][0];
}

bool git_may_lose(struct git *git, const char *cwd, const struct strv *argv)
{
    OWNED_STRV reply = {0};
    return !ask_about_command(git, WIRE_LOSES, cwd, argv, &reply);
}

bool git_at_risk(struct git *git, const char *cwd, const struct strv *argv, struct wording *wording)
{
    OWNED_STRV reply = {0};
    if (!ask_about_command(git, WIRE_AT_RISK, cwd, argv, &reply))
        return false;
    free(wording->at_risk);
    wording->at_risk = xstrdup(reply.items[0]);
    for (size_t i = 1; i < reply.count; i++)
        strv_add(&wording->details, reply.items[i]);
    return true;
}

bool git_describe_update(struct git *git, const char *cwd, const char *old_id, const char *new_id,
                         struct git_update *update)
{
    char *ids[] = {(char *)old_id, (char *)new_id};
    OWNED_STRV reply = {0};
    if (!ask_about_command(git, WIRE_UPDATE, cwd, &(struct strv){ids, COUNT(ids), 0}, &reply) ||
        reply.count < 2)
        return false;
    update->gained = strtoul(reply.items[0], NULL, 10);
    update->lost = strtoul(reply.items[1], NULL, 10);
    update->may_lose_more = ends_with(reply.items[1], "+");
    for (size_t i = 2; i < reply.count; i++)
        strv_add(&update->lines, reply.items[i]);
    return true;
}

void git_before_change(struct git *git, const char *path, bool may_be_folder)
{
    if (may_be_folder || ends_with(path, "/.gitignore") || strstr(path, ".git/"))
        ignored_folder_forget(&git->ignored);
    ignore_history_before_change(&git->history, path, may_be_folder);
}

static bool is_size_reply(const struct strv *reply)
{
    return reply->count == 1 && *reply->items[0];
}

static void read_patch(struct git_patch *patch, const char *hunks)
{
    text_add_escaped_lines(&patch->hunks, hunks);
    for (const char *line = buf_str(&patch->hunks); *line; line += *line == '\n') {
        patch->added += *line == '+';
        patch->removed += *line == '-';
        line += strcspn(line, "\n");
    }
}

bool git_compare(struct git *git, const struct strv *texts, struct git_patch *patches)
{
    OWNED_STRV request = {0};
    OWNED_STRV reply = {0};
    struct channel_raw raw = {0};
    for (size_t i = 0; i < texts->count; i++)
        buf_add(&raw.sent, texts->items[i], strlen(texts->items[i]) + 1);
    strv_add(&request, WIRE_COMPARE);
    strv_add_owned(&request, xasprintf("%zu", raw.sent.len));
    bool compared = channel_ask(&git->compare, &request, is_size_reply, &reply, &raw);
    for (size_t i = 0, at = 0; compared && i < texts->count / 2; i++) {
        compared = at < raw.received.len;
        if (compared) {
            read_patch(&patches[i], raw.received.data + at);
            at += strlen(raw.received.data + at) + 1;
        }
    }
    buf_free(&raw.sent);
    buf_free(&raw.received);
    return compared;
}

/* supervisor/cli/layers.c - read the layers of policy, in their order. */
#include <fcntl.h>
#include <sys/stat.h>

#include "supervisor/cli/options.h"
#include "util/fd.h"
#include "util/path.h"

#define POLICY_FILE_MAX_MIB 1

/* A pipe will do, for --policy <(...). */
static bool add_file(struct policy *policy, enum layer layer, const char *path, struct err *e)
{
    OWNED_BUF text = {0};
    OWNED_FD fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd >= 0 && fd_read_all(fd, (size_t)POLICY_FILE_MAX_MIB << 20, &text))
        return policy_add_text(policy, layer, path, buf_str(&text), text.len, e);
    if (errno == EFBIG)
        return err_set(e, 0, "the policy file %s is larger than the limit of %d MiB", path,
                       POLICY_FILE_MAX_MIB);
    return err_set(e, errno, "read the policy file %s", path);
}

/* Only its absence is fine. A dangling link or an unreadable file may stand for `deny` lines. */
static bool add_user_file(struct policy *policy, const struct project *project, struct err *e)
{
    OWNED char *path = path_join(project->config_dir, "policy");
    struct stat st;
    if (lstat(path, &st) < 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    return add_file(policy, LAYER_USER, path, e);
}

static bool add_lines(struct policy *policy, const char *flag, const char *text, struct err *e)
{
    return policy_add_text(policy, LAYER_COMMAND_LINE, flag, text, strlen(text), e);
}

static bool add_command_line(struct policy *policy, const struct options *options, struct err *e)
{
    for (size_t i = 0; i < options->source_count; i++) {
        const struct policy_source *source = &options->sources[i];
        if (source->file ? !add_file(policy, LAYER_COMMAND_LINE, source->file, e)
                         : !add_lines(policy, source->flag, source->text, e))
            return false;
    }
    /* Last, so that no other rule can win over it. */
    return !options->offline || add_lines(policy, "--offline", "deny connect *:*", e);
}

struct policy *options_load_policy(const struct options *options, const struct project *project,
                                   struct err *e)
{
    struct policy *policy = policy_new(project->workspace, project->home);
    if (policy_add_builtin(policy, options->strict, e) && add_user_file(policy, project, e) &&
        add_command_line(policy, options, e))
        return policy;
    policy_free(policy);
    return NULL;
}

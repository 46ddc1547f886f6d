/* supervisor/gate/broker/exec.c - have each command judged before it starts.
 * This guards against mistakes and is no boundary: the kernel reads the arguments again afterwards,
 * and a copied program has another name. What the program then does is gated all the same. */
#include <fcntl.h>
#include <linux/openat2.h>

#include "supervisor/gate/broker/steps.h"
#include "util/fd.h"

/* The broker does not act on the program, so for speed the kernel may walk an absolute path, past
 * symlinks such as /bin. A path that fails that way, as through /proc/self, gets the full walk. */
static int find_program(const struct call *call, struct resolved_path *file)
{
    const char *path = call->names[0].path;
    unsigned how = (call->flags & AT_SYMLINK_NOFOLLOW ? 0 : WALK_FOLLOW) |
                   (call->flags & AT_EMPTY_PATH ? WALK_EMPTY_OK : 0);
    OWNED_FD fd = *path == '/' && (how & WALK_FOLLOW)
                      ? fd_openat2(call->context->sandbox->root, path, O_PATH, 0,
                                   RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS)
                      : -1;
    file->exists =
        fd >= 0 && stat_at(fd, "", &file->st) && (file->path = resolve_fd(call->context, fd));
    return file->exists ? 0 : resolve_path(call, &call->names[0], how, 0, file);
}

static reply_t judge_command(struct task *task, struct request *request)
{
    int error = call_read_argv(&task->call, task->call.value, &request->argv);
    if (error || !call_is_live(&task->call)) /* the arguments were read by pid */
        return error ? error : EPERM;
    if (!request->argv.count)
        strv_add(&request->argv, "");
    return task_obey(task, judge_exec(task->review, request));
}

reply_t handle_exec(struct task *task)
{
    struct call *call = &task->call;
    OWNED_RESOLVED file = RESOLVED_INIT;
    int error = find_program(call, &file);
    if (error && error != WALK_DECLINED)
        return error;
    /* A search along PATH tries many names that the kernel will refuse. Those are not judged. */
    if (!error && (!resolved_is(&file, S_IFREG) || file.slash || !(file.st.stx_mode & 0111)))
        return CONTINUE_GUARDED_BY_INHERITANCE;

    struct request request = {KIND_EXEC, .path = file.path ? file.path : call->names[0].path,
                              .invoked = call->names[0].path};
    reply_t reply = judge_command(task, &request);
    if (!reply)
        steps_note_exec(task, &request);
    strv_free(&request.argv);
    if (reply)
        return reply;
    callers_expect_exec(&call->context->callers, call->caller);
    return CONTINUE_GUARDED_BY_INHERITANCE;
}

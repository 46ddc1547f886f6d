/* supervisor/gate/broker/create.c - broker mkdir, mknod and symlink. */
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "supervisor/gate/broker/backup.h"
#include "supervisor/gate/broker/set_id.h"
#include "util/fd.h"

/* Everything that comes before the new name is made. */
static reply_t prepare(struct task *task, size_t which, struct resolved_path *file)
{
    reply_t reply = task_resolve_name(task, which, file);
    if (reply)
        return reply;
    if (file->exists || (file->slash && task->call.type != CALL_MKDIR))
        return file->exists ? EEXIST : ENOENT;
    if ((reply = task_adopt_umask(task)) ||
        (reply = task_obey(task, judge_file(task->review, KIND_WRITE, file))))
        return reply;
    backup_note(task, OP_CREATE, file, NULL, NULL);
    return 0;
}

/* `result` is that of the system call that made the name. */
static reply_t conclude(struct task *task, const struct resolved_path *file, int result)
{
    struct statx st;
    if (result < 0)
        return backup_not_created(task, file, errno);
    if (file->zone == ZONE_GATED && stat_at(file->dir, file->name, &st)) {
        judge_note_created(task->review, file->path, &st);
        backup_created(task, file, &st, -1);
    }
    return 0;
}

/* Installers make a file's folder before each file, so most of their calls end here. */
static bool is_plainly_there(const struct call *call)
{
    const char *path = call->names[0].path;
    OWNED_FD fd = *path == '/' ? sandbox_open(call->context->sandbox, path, O_PATH) : -1;
    return fd >= 0;
}

reply_t handle_mkdir(struct task *task)
{
    if (is_plainly_there(&task->call))
        return EEXIST;
    OWNED_RESOLVED file = RESOLVED_INIT;
    reply_t reply = prepare(task, 0, &file);
    return reply ? reply
                 : conclude(task, &file, mkdirat(file.dir, file.name, (mode_t)task->call.value));
}

/* No device is ever made. This finds the errno that the kernel would give a user who tried. */
static reply_t refuse_device(struct task *task)
{
    OWNED_RESOLVED file = RESOLVED_INIT;
    reply_t reply = task_resolve(task, 0, WALK_NAME, &file);
    if (reply)
        return reply;
    if (file.exists || file.slash || file.folder_deleted)
        return file.exists ? EEXIST : ENOENT;
    return folder_access_error(file.dir, W_OK, EPERM);
}

reply_t handle_mknod(struct task *task)
{
    mode_t mode = (uint16_t)task->call.value;
    if (S_ISCHR(mode) || S_ISBLK(mode))
        return refuse_device(task);
    if ((mode & S_IFMT) && !S_ISREG(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
        return S_ISDIR(mode) ? EPERM : EINVAL;
    OWNED_RESOLVED file = RESOLVED_INIT;
    reply_t reply = prepare(task, 0, &file);
    if (reply)
        return reply;
    mode = set_id_drop(task->call.context, &file, mode);
    return conclude(task, &file, mknodat(file.dir, file.name, mode, 0));
}

/* The target may be any text, since the gate resolves a symlink anew whenever it is used. */
reply_t handle_symlink(struct task *task)
{
    const char *target = task->call.names[0].path;
    if (!*target || strlen(target) >= PATH_MAX)
        return *target ? ENAMETOOLONG : ENOENT;
    OWNED_RESOLVED file = RESOLVED_INIT;
    reply_t reply = prepare(task, 1, &file);
    return reply ? reply : conclude(task, &file, symlinkat(target, file.dir, file.name));
}

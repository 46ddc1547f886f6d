"""Make a seeded sequence of file calls in a folder, and print every result and the final tree.

usage: random_calls.py prepare|run FOLDER FIRST-SEED SEED-COUNT NUMBERS

Each seed has a subfolder of its own, and no call that would lead out of it is made. NUMBERS is
JSON, from the name of each system call of this machine to its number.
"""

import ctypes
import errno
import fcntl
import json
import os
import random
import socket
import stat
import struct
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

STEPS = 120
SLOTS = range(100, 105)  # the descriptors that a sequence keeps
CLOSED = 999
AT_FDCWD, NOFOLLOW, REMOVEDIR, FOLLOW, EMPTY_PATH = -100, 0x100, 0x200, 0x400, 0x1000
NO_XDEV, NO_MAGICLINKS, NO_SYMLINKS, BENEATH, IN_ROOT = 1, 2, 4, 8, 16
RESOLVE_FLAGS = {NO_XDEV: .15, NO_MAGICLINKS: .15, NO_SYMLINKS: .15, BENEATH: .2, IN_ROOT: .2,
                 1 << 20: .02}
NAMES = ["a", "b", "d", "d", "e", "f", "f", "g", "l", "m", "p"]
ODD_NAMES = [".", "..", ".", "..", "", "n" * 255, "n" * 256, "f (deleted)", "self"]
MODES = [0o777, 0o755, 0o700, 0o644, 0o666] * 3 + [0, 0o500, 0o300, 0o600, 0o444, 0o7777, 0o170644]
OPEN_FLAGS = {
    os.O_CREAT: .5, os.O_EXCL: .15, os.O_TRUNC: .25, os.O_APPEND: .2, os.O_CLOEXEC: .5,
    os.O_NOFOLLOW: .15, os.O_DIRECTORY: .05, os.O_PATH: .04, os.O_TMPFILE: .06, os.O_SYNC: .03,
    os.O_DSYNC: .03, os.O_NOATIME: .05, os.O_NOCTTY: .05, os.O_ASYNC: .03, os.O_DIRECT: .03,
    os.O_NONBLOCK: .3, os.O_TMPFILE & ~os.O_DIRECTORY: .01, 1 << 30: .02,
}
# A letter an argument. See Sequence.argument.
CALLS = {
    "open": "pom", "openat": "dpom", "creat": "pm", "openat2": "dph", "unlink": "p", "rmdir": "p",
    "unlinkat": "dpu", "mkdir": "pm", "mkdirat": "dpm", "mknod": "pn0", "mknodat": "dpn0",
    "symlink": "tp", "symlinkat": "tdp", "link": "pp", "linkat": "dpdpl", "rename": "pp",
    "renameat": "dpdp", "renameat2": "dpdpr", "truncate": "ps", "ftruncate": "fs", "chmod": "pm",
    "fchmod": "fm", "fchmodat": "dpm", "fchmodat2": "dpmc", "umask": "k", "execve": "p00",
    "execveat": "dp00x", "connect": "p", "chdir": "p", "fchdir": "f", "utimensat": "dp0c",
}
OPENS = ("open", "openat", "creat", "openat2")

libc = ctypes.CDLL(None, use_errno=True)


def prepare(top):
    os.makedirs(f"{top}/d/d")
    os.mkdir(f"{top}/e")
    for name in "f", "g", "d/f", "d/d/g":
        with open(f"{top}/{name}", "w") as file:
            file.write(f"the file {name}")
    for name, target in ("l", "d"), ("m", f"{top}/f"), ("d/l", "../a"), ("d/m", "m"):
        os.symlink(target, f"{top}/{name}")
    os.mkfifo(f"{top}/p")


def describe(st):
    size = st.st_size if stat.S_ISREG(st.st_mode) else "-"
    set_id = 0 if stat.S_ISDIR(st.st_mode) else stat.S_ISUID | stat.S_ISGID  # the broker drops them
    return f"{stat.filemode(st.st_mode & ~set_id)} links={st.st_nlink} size={size}"


def list_tree(folder):
    os.chmod(folder, 0o700)
    for name in sorted(os.listdir(folder)):
        path = f"{folder}/{name}"
        st = os.lstat(path)
        content = os.readlink(path) if stat.S_ISLNK(st.st_mode) else ""
        if stat.S_ISREG(st.st_mode):
            if not st.st_mode & stat.S_IRUSR:
                content = "unreadable"
            else:
                with open(path, "rb") as file:
                    content = file.read()
        yield f"{path} {describe(st)} {content}"
        if stat.S_ISDIR(st.st_mode):
            yield from list_tree(path)


def paths_of(name, args):
    """Each path argument, with the folder that it starts from."""
    letters = CALLS[name]
    return [(args[i - 1] if letters[:i].endswith("d") else AT_FDCWD, args[i])
            for i, letter in enumerate(letters) if letter == "p"]


def mode_of(at, path):
    try:
        return os.stat(path, dir_fd=at).st_mode
    except OSError:
        return 0


def hides_names(at, path):
    """Whether this is a folder with a part that cannot be listed, or not by its whole path."""
    try:
        mode = os.lstat(path, dir_fd=at).st_mode
    except OSError:
        return False
    if not stat.S_ISDIR(mode) or mode & 0o500 != 0o500:
        return stat.S_ISDIR(mode)
    folder = os.open(path, os.O_DIRECTORY, dir_fd=at)
    try:
        return (not os.path.exists(os.readlink(f"/proc/self/fd/{folder}"))
                or any(hides_names(folder, name) for name in os.listdir(folder)))
    finally:
        os.close(folder)


def is_stray(at, path):
    """Whether this is a descriptor that cannot write, of a file with only other names left."""
    for slot in SLOTS:
        if path.rstrip("/").endswith(f"/{slot}") or (at == slot and not path):
            writes = fcntl.fcntl(slot, fcntl.F_GETFL) & os.O_ACCMODE in (os.O_WRONLY, os.O_RDWR)
            return (not writes and os.fstat(slot).st_nlink > 0
                    and os.readlink(f"/proc/self/fd/{slot}").endswith(" (deleted)"))
    return False


def cannot_be_kept(name, at, path):
    """A file that cannot be read is kept only by a link, as its last name goes."""
    writes = name in (*OPENS, "truncate")
    with suppress(OSError):
        st = os.stat(path, dir_fd=at, follow_symlinks=writes)
        if st.st_mode & 0o170400 == stat.S_IFREG:
            return (st.st_mode & 0o200 if writes else
                    name.startswith(("unlink", "rename")) and st.st_nlink > 1)
    return False


def is_known_to_differ(name, args):
    """See DIFFERENCES FROM THE KERNEL in agentsup-sandbox(7)."""
    paths = paths_of(name, args)
    if any(is_stray(*path) for path in ([(args[0], "")] if name == "fchmod" else paths)):
        return True
    if paths and cannot_be_kept(name, *paths[-1]):
        return True
    if name == "openat2":  # the sandbox has other mounts
        return args[2][2] & NO_XDEV and args[1].startswith("/dev/")
    if name.startswith("rename") and any(hides_names(*path) for path in paths):
        return True
    in_proc = [path.rstrip("/").endswith(("cwd", *map(str, SLOTS))) for _, path in paths]
    if name == "fchmodat2" and args[3] & NOFOLLOW:
        return in_proc[0] or args[1].rstrip("/").endswith(f"/{CLOSED}")
    if name == "linkat" and args[4] & EMPTY_PATH:
        return in_proc[1]
    return name.startswith(("unlink", "rmdir", "rename")) and all(in_proc)


class Sequence:
    def __init__(self, seed, top, numbers):
        self.random, self.top, self.numbers = random.Random(seed), top, numbers
        self.pick = self.random.choice

    def chance(self, odds):
        return self.random.random() < odds

    def bits(self, odds):
        flags = 0
        for bit, each in odds.items():
            flags |= bit if self.chance(each) else 0
        return flags

    def path(self, links=True):
        names = [self.pick(ODD_NAMES if self.chance(.12) else NAMES)]
        for _ in range(self.pick([0, 0, 0, 0, 1, 1, 2])):
            names.insert(0, self.pick(["d", "d", "d", "e", "l", ".", "..", self.pick(NAMES)]))
        path = "/".join(names).lstrip("/")
        if self.chance(.01):
            path = "./" * self.pick([1500, 2048]) + path
        if self.chance(.2):
            path = f"{self.top}/{path}"
        elif links and self.chance(.2):
            slot = self.pick([*SLOTS, CLOSED])
            link = self.pick([f"/proc/self/fd/{slot}", f"/dev/fd/{slot}", "/proc/self/cwd",
                              f"/proc/thread-self/fd/{slot}", f"/proc/self/./fd//{slot}",
                              f"/proc/self/task/{os.getpid()}/fd/{slot}",
                              f"/proc/self/root{self.top}/d"])
            path = self.pick([link, f"{link}/{path}"])
        return path + ("/" if path and self.chance(.08) else "")

    def open_flags(self):
        return self.pick([0, 1, 1, 1, 2, 2, 2, 3]) | self.bits(OPEN_FLAGS)

    def argument(self, letter):
        return {
            "0": lambda: 0,
            "c": lambda: self.bits({NOFOLLOW: .3, EMPTY_PATH: .3, 1: .03}),
            "d": lambda: self.pick([AT_FDCWD] * 8 + [*SLOTS, SLOTS[0], SLOTS[1], CLOSED]),
            "f": lambda: self.pick([*SLOTS, *SLOTS, CLOSED, AT_FDCWD]),
            "h": lambda: [self.open_flags(), self.pick([0, 0, 0o644, self.pick(MODES)]),
                          self.bits(RESOLVE_FLAGS)],
            "k": lambda: self.pick([0, 0o22, 0o22, 0o77, 0o27, 0o277, 0o7022]),
            "l": lambda: self.bits({FOLLOW: .5, EMPTY_PATH: .2, 1: .03}),
            "m": lambda: self.pick(MODES),
            "n": lambda: self.pick(MODES) & 0o7777 | self.pick(
                [0, stat.S_IFREG, stat.S_IFIFO, stat.S_IFIFO, stat.S_IFSOCK, stat.S_IFDIR,
                 stat.S_IFBLK, stat.S_IFLNK]),
            "o": self.open_flags,
            "p": self.path,
            "r": lambda: self.pick([0, 1, 1, 2, 2, 2, 3, 8]),
            "s": lambda: self.pick([0, 0, 3, 40, -1]),
            "t": lambda: self.path(links=False),
            "u": lambda: self.bits({REMOVEDIR: .5, 1: .03}),
            "x": lambda: self.bits({NOFOLLOW: .3, EMPTY_PATH: .3}),
        }[letter]()

    def is_inside(self, at, path, links=45):
        """Whether the last name, and all that it may lead to, is in our folder. The kernel is
        asked, with calls that are never trapped. Where it finds no way, nor will the real call."""
        head, name = os.path.split(path.rstrip("/"))
        if name.isdigit() or name == "cwd":  # what we hold was inside when we took it
            return True
        if name == "..":
            head, name = path, "."
        try:
            folder = os.open(head or ".", os.O_PATH, dir_fd=at)
        except OSError:
            return True
        try:
            if not f"{os.readlink(f'/proc/self/fd/{folder}')}/".startswith(f"{self.top}/"):
                return False
            try:
                target = os.readlink(name, dir_fd=folder)
            except OSError:
                return True
            return not links or self.is_inside(folder, target, links - 1)
        finally:
            os.close(folder)

    def next_call(self):
        if self.chance(.04):
            return "openat", [AT_FDCWD, self.path(), self.pick([os.O_PATH, os.O_DIRECTORY]), 0]
        if self.chance(.02):
            return "openat", [AT_FDCWD, self.pick(".de"), os.O_TMPFILE | os.O_RDWR, 0o640]
        if self.chance(.01):
            return "linkat", [self.pick(SLOTS), "", AT_FDCWD, self.path(), EMPTY_PATH]
        if self.chance(.03):
            return "linkat", [AT_FDCWD, f"/proc/self/fd/{self.pick(SLOTS)}", AT_FDCWD,
                              self.path(), FOLLOW]
        name = self.pick([name for name in [*CALLS, *OPENS, "openat2"] if name in self.numbers])
        return name, [self.argument(letter) for letter in CALLS[name]]

    def is_safe(self, name, args):
        """Keeps to our folder, and cannot wait for the other end of a FIFO."""
        paths = paths_of(name, args)
        if not all(self.is_inside(at, path) for at, path in paths):
            return False
        if name not in OPENS:
            return True
        in_root = name == "openat2" and args[2][2] & IN_ROOT  # stat would look elsewhere
        if not in_root and not stat.S_ISFIFO(mode_of(*paths[0])):
            return True
        if name == "openat2":
            args[2][0] |= os.O_NONBLOCK
        elif name != "creat":
            args[-2] |= os.O_NONBLOCK
        return name != "creat"

    def syscall(self, name, args):
        if name == "connect":
            with socket.socket(socket.AF_UNIX) as client:
                common = args[0].replace(self.top, "").replace(f"task/{os.getpid()}/", "task/PID/")
                return -client.connect_ex(args[0]) if 0 < len(common) < 40 else 0
        # A scoped walk fails with EAGAIN if anything on the machine is renamed meanwhile.
        attempts = 20 if name == "openat2" else 1
        if name == "openat2":
            args = [*args[:2], struct.pack("3Q", *args[2]), 24]
        words = [ctypes.c_long(arg) if isinstance(arg, int) else os.fsencode(arg) for arg in args]
        while ((result := libc.syscall(self.numbers[name], *words)) < 0
               and ctypes.get_errno() == errno.EAGAIN and (attempts := attempts - 1)):
            pass
        return result if result >= 0 else -ctypes.get_errno()

    def keep(self, fd, slot):
        """Say what was opened, and write to it."""
        flags, st = fcntl.fcntl(fd, fcntl.F_GETFL), os.fstat(fd)
        text = f"{describe(st)} F_GETFL={flags:#o} F_GETFD={fcntl.fcntl(fd, fcntl.F_GETFD)}"
        if stat.S_ISREG(st.st_mode) and not flags & os.O_DIRECT:
            with suppress(OSError):
                text += f" wrote={os.write(fd, b'new')}"
        os.dup2(fd, slot)
        os.close(fd)
        return text

    def step(self, thread):
        name, args = self.next_call()
        threaded, slot = self.chance(.2), self.pick(SLOTS)
        if not self.is_safe(name, args) or is_known_to_differ(name, args):
            return "left out"
        result = (thread.submit(self.syscall, name, args).result() if threaded
                  else self.syscall(name, args))
        if result < 0:
            result = errno.errorcode[-result]
        elif name in OPENS:
            result = f"{slot} {self.keep(result, slot)}"
        shown = [oct(arg) if letter in "omnk" else arg for letter, arg in zip(CALLS[name], args)]
        return f"{'thread: ' * threaded}{name}{shown} = {result}"

    def run(self, thread):
        os.umask(0o22)
        if not os.path.exists(self.top):
            prepare(self.top)
        os.chdir(self.top)
        for slot, name in zip(SLOTS, ["d", "e", "f", "g", "d/d"]):
            self.keep(os.open(name, os.O_RDWR if name == "f" else os.O_RDONLY), slot)
        for _ in range(STEPS):
            yield self.step(thread)
            if os.stat(self.top).st_mode & 0o700 != 0o700 and self.chance(.3):
                os.chmod(self.top, 0o755)
        yield from list_tree(self.top)


def main(action, folder, first, count, numbers):
    with ThreadPoolExecutor(1) as thread:
        for seed in range(int(first), int(first) + int(count)):
            top = f"{folder}/{seed}"
            if action == "prepare":
                prepare(top)
                continue
            lines = Sequence(seed, top, json.loads(numbers)).run(thread)
            print(json.dumps([line.replace(top, "TOP").replace(f"task/{os.getpid()}/", "task/PID/")
                              for line in lines]))


if __name__ == "__main__":
    main(*sys.argv[1:])

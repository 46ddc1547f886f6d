"""What is mounted inside a shared tree, and what lies on the way to one."""

import shlex

import pytest

# With a pid namespace of its own, so that a procfs shows only the test's processes.
UNSHARE = ["unshare", "-UrmnipCf", "--mount-proc", "--kill-child"]

OPEN_SELF = """
import os
for name in "comm", "mem", "environ":
    try:
        os.open("rootfs/proc/self/" + name, os.O_RDWR)
        print("opened", name)
    except OSError:
        pass"""


def after(box, mounts, command, *options):
    return box.host([*UNSHARE, "sh", "-c", f'{mounts} && exec "$@"', "-",
                     *box.argv(command, *options)])


@pytest.mark.parametrize("kind", ["proc", "cgroup2", "devpts", "mqueue"])
@pytest.mark.parametrize("tree", ["workspace", "--rw", "--ro"])
def test_a_kernel_file_system_in_a_tree_is_empty(box, tree, kind):
    top = box.project if tree == "workspace" else box.root / "tree"
    beside = box.write(top / "root fs/file", "shown\n")
    (top / "root fs/k").mkdir()
    point = shlex.quote(str(top / "root fs/k"))
    mounts = f"mount -t {kind} none {point}" + f" && touch {point}/queue" * (kind == "mqueue")
    result = after(box, mounts, f"ls -A {point} && ! touch {point}/new && cat '{beside}'",
                   *([] if tree == "workspace" else [tree, top]))
    assert result.ok().out == "shown\n"
    assert (f"the host's {kind} is not shared" in result.err) == (tree != "--ro")
    assert not box.asked()


def test_so_is_one_file_of_it(box):
    box.write("version")
    assert after(box, "mount --bind /proc/version version", "cat version").ok().out == ""


def test_one_behind_a_closed_folder_stays_out_of_reach(box):
    (box.project / "rootfs/proc").mkdir(parents=True)
    powerless = "setpriv --bounding-set=-dac_override,-dac_read_search"
    result = after(box, f'mount -t proc none rootfs/proc && chmod 0 rootfs && set {powerless} "$@"',
                   "chmod 755 rootfs; ls rootfs/proc; echo ran")
    assert result.ok().out == "ran\n"


@pytest.mark.parametrize("option", ["--ro", "--rw"])
def test_it_cannot_be_shared_by_name(box, option):
    (point := box.root / "proc").mkdir()
    result = after(box, f"mount -t proc none {point}", "true", option, point / "1")
    assert result.status == 125 and "are never shared" in result.err


def test_the_broker_keeps_out_of_one_that_was_not_covered(box):
    (box.project / "rootfs/proc").mkdir(parents=True)
    run = box.spawn([*UNSHARE, *box.argv(
        ["sh", "-c", 'echo ready; read _; ls rootfs/proc/1/comm; python3 -c "$0"; '
         "echo x >rootfs/proc/1/comm || echo refused", OPEN_SELF])])
    run.wait_for("ready")
    supervisor = box.host(["pgrep", "-P", run.pid]).ok().out.strip()
    init = box.host(["pgrep", "-P", supervisor, "-x", "agentsup-init"]).ok().out.strip()
    box.host(["nsenter", "--preserve-credentials", f"--user=/proc/{supervisor}/ns/user",
              f"--pid=/proc/{supervisor}/ns/pid", f"--mount=/proc/{init}/ns/mnt",
              "mount", "-n", "-t", "proc", "none", box.project / "rootfs/proc"]).ok()
    assert run.wait().ok().out == "ready\nrootfs/proc/1/comm\nrefused\n"


def test_an_ordinary_mount_is_gated_even_over_a_kernels(box):
    (box.project / "disk").mkdir()
    result = after(box, "mount -t proc none disk && mount -t tmpfs none disk && echo a >disk/mine",
                   "echo b >disk/new; rm disk/mine; cat disk/mine disk/new")
    assert result.ok().out == "a\nb\n"
    assert [row["kind"] for row in box.asked()] == ["delete"]


def test_the_broker_follows_no_link_on_a_nosymfollow_mount(box):
    (box.project / "disk").mkdir()
    result = after(box, "mount -t tmpfs -o nosymfollow none disk",
                   "ln -s ../notes.txt disk/link; echo x >>disk/link")
    assert "Too many levels of symbolic links" in result.err
    assert (box.project / "notes.txt").read_text() == "my notes\n"


def test_a_closed_folder_in_the_private_home_does_not_stop_later_runs(box):
    box.project = box.home / "work/deep/p"
    box.project.mkdir(parents=True)
    box.run("chmod 0 ~/work/deep && chmod 600 ~/work").ok()
    box.run("touch $PWD/new").ok()

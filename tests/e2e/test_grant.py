"""Sharing a path with a running sandbox: `grant`, the + key, and a pasted path."""

import pytest

from harness import wait_until

LOOP = 'echo ready; n=0; while read -r line; do sh -c "$line" 2>&1; echo "done $((n += 1))"; done'


class Agent:
    def __init__(self, box, *options, **popen):
        self.run, self.count = box.start(LOOP, *options, **popen), 0
        self.run.wait_for("ready")

    def begin(self, line):
        self.count, self.start = self.count + 1, len(self.run.out)
        self.run.send(f"{line}\n")

    def finish(self):
        self.run.wait_for(f"done {self.count}\n")
        return self.run.out[self.start:].removesuffix(f"done {self.count}\n")

    def do(self, line):
        self.begin(line)
        return self.finish()


def sibling(box):
    return box.write(box.project.parent / "sibling/file.txt", "theirs\n").parent


def test_a_read_only_grant(each_box):
    box = each_box
    folder, agent = sibling(box), Agent(box)
    assert "No such file" in agent.do("cat ../sibling/file.txt")
    assert f"Shared {folder}, read-only" in box.cli("grant", "--ro", "../sibling").ok().out
    assert agent.do("cat ../sibling/file.txt") == "theirs\n"
    agent.do("cd ../sibling; echo x >file.txt; chmod 777 file.txt; touch new; rm -f file.txt")
    assert [(file.name, file.read_text()) for file in folder.iterdir()] == [("file.txt",
                                                                             "theirs\n")]
    assert "Read-only" in agent.do("mkdir /made")
    assert "already" in box.cli("grant", "--ro", folder / "file.txt").ok().out
    [row] = wait_until(lambda: box.log("--kind", "grant"), "the log")
    assert (row["target"], row["by"], row["argv"]) == (str(folder), "person", ["grant", "--ro"])
    agent.run.wait().ok()
    box.cli("replay", "--policy", box.write(box.root / "empty")).ok()
    box.cli("suggest").ok()


def test_a_writable_grant_is_gated_kept_and_can_follow_a_read_only_one(each_box):
    box = each_box
    folder, agent = sibling(box), Agent(box)
    box.host("git init -q && git add . && git -c user.name=T -c user.email=t@example.com"
             " commit -qm a", cwd=folder).ok()
    box.cli("grant", "--ro", folder).ok()
    box.cli("grant", "--rw", folder).ok()
    agent.begin("rm ../sibling/file.txt")
    assert box.deny()["stake"] == "git can give it back"
    assert "not permitted" in agent.finish()
    assert agent.do("echo more >>../sibling/file.txt") == ""
    assert "busy" in agent.do("mv ../sibling ../moved")
    agent.run.wait().ok()
    box.cli("undo", "--yes").ok()
    assert (folder / "file.txt").read_text() == "theirs\n"


def test_hide_applies_and_keeps_applying(box):
    folder = sibling(box)
    key = box.write(folder / "api.key", "secret\n")
    box.write(folder / "private/notes", "secret\n")
    agent = Agent(box, "--rule", f"hide {folder}/*.key {folder}/private")
    box.cli("grant", "--rw", folder).ok()
    assert "hide" in box.cli("grant", "--ro", folder / "private/notes").err
    assert "secret" not in agent.do("cd ../sibling; chmod 777 api.key private; mv api.key a;"
                                    " cat * private/*")
    box.write(folder / "new", "secret\n").rename(key)
    agent.run.wait_for("is hidden again")
    assert "secret" not in agent.do("cat ../sibling/*")


@pytest.mark.parametrize("flag, path, complaint", [
    ("--ro", "/", "has its own"), ("--ro", "~", "has its own"), ("--ro", "/proc/1", "never shared"),
    ("--rw", "/sys/devices", "never writable"), ("--ro", "missing", "No such file"),
    ("--ro", "~/.local/state/agentsup/running", "own files stay out"),
    ("--rw", "~/.local", "agentsup's own"), ("--ro", "link", "could have made the symlink"),
    ("--ro", "~/fifo", "only files and folders"), ("--rw", "~/tools", "on your PATH"),
    ("--ro", "~/keys", "could read"), ("--rw", "src", "read-only"),
    ("--ro", "~/" + "x" * 1000, "1000 bytes"),
])
def test_what_a_start_refuses_is_refused(box, flag, path, complaint):
    box.write(box.home / "keys/api", "secret-value\n")
    box.write(box.home / "tools/share/readme")
    box.host(f"mkfifo ~/fifo; ln -s {sibling(box)} link").ok()
    agent = Agent(box, "--ro", "src", "--rule",
                  "secret KEY from file ~/keys/api for https://api.example.com via KEY_URL",
                  env={"PATH": f"{box.home}/tools/bin:{box.env['PATH']}"})
    result = box.cli("grant", flag, path)
    assert result.status == 1 and complaint in result.err
    assert agent.do("echo alive") == "alive\n" and not box.log("--kind", "grant")


def test_the_store_stays_covered_in_a_read_only_grant(box):
    agent = Agent(box)
    box.write(box.home / ".local/state/other", "shown\n")
    box.cli("grant", "--ro", box.home / ".local/state").ok()
    assert agent.do("cd ~/.local/state; cat other; ls agentsup 2>/dev/null") == "shown\n"


@pytest.mark.parametrize("box", ["elsewhere"], indirect=True)
def test_a_gated_tree_is_refused_below_free_scratch(box):
    folder = box.write(box.home / "other/file").parent
    Agent(box)
    assert "cannot be gated now" in box.cli("grant", "--rw", folder).err
    box.cli("grant", "--ro", folder).ok()


def test_nor_can_the_agent_move_its_scratch_above_a_later_grant(box):
    folder = box.write(box.home / "work/other/file").parent
    box.run("mkdir ~/scratch").ok()
    agent = Agent(box)
    assert agent.do("touch ~/scratch/mine; mv ~/scratch ~/work") == ""
    assert "cannot be gated now" in box.cli("grant", "--rw", folder).err


def test_a_symlink_at_the_mount_point_is_not_followed(box):
    folder, agent = sibling(box), Agent(box)
    agent.do(f"ln -s project/src {folder}")
    box.cli("grant", "--ro", folder).ok()
    assert agent.do("ls src ../sibling") == "../sibling:\nfile.txt\n\nsrc:\nmain.c\n"


def test_the_same_grant_works_in_the_next_run(box):
    folder = box.write(box.home / "work/other/file").parent
    for _ in range(2):
        agent = Agent(box)
        assert "No such file" in agent.do("cat ~/work/other/file")
        box.cli("grant", "--rw", folder).ok()
        agent.begin("rm ~/work/other/file")
        box.deny()
        agent.run.wait().ok()


def test_grant_needs_one_running_session_and_is_refused_inside(box):
    folder = sibling(box)
    assert "no session is running" in box.cli("grant", "--ro", folder).err
    assert box.cli("grant").status == 2
    agent = Agent(box)
    inside = box.host(["unshare", "-Ucpf", box.binary, "grant", "--ro", folder])
    assert "from inside a sandbox" in inside.err
    Agent(box)
    assert "several sessions" in box.cli("grant", "--ro", folder).err
    box.cli("grant", box.json("sessions")[0]["id"], "--ro", folder).ok()
    assert agent.do("cat ../sibling/file.txt") == "theirs\n"


def test_the_key_shares_a_path_for_good(box):
    folder = sibling(box)
    screen = box.screen(LOOP)
    screen.wait_for("ready")
    screen.command("+")
    screen.type("../siblin\r")
    screen.wait_for("No such file")
    screen.type("g")
    screen.keys("Tab", "Down", "Enter")
    screen.wait_for(f"Shared {folder}, gated")
    screen.type("echo more >>../sibling/file.txt; cat ../sibling/file.txt\n")
    screen.wait_for("theirs\nmore")
    assert box.run("cat ../sibling/file.txt").ok().out == "theirs\nmore\n"
    assert f"rw {folder}" in box.cli("policy").ok().out
    box.host(["mv", folder, box.home / "gone"]).ok()
    box.run("true").ok()


READER = 'echo ready; while read -r line; do echo "got $line"; cat "$0"; echo x >>"$0"; done'


@pytest.mark.parametrize("form", ["{home}/My shot.png", "'{home}/My shot.png' ", "~/My\\ shot.png",
                                  "file://{home}/My%20shot.png"])
def test_a_pasted_path_waits_for_a_copy(box, form):
    picture, text = box.write(box.home / "My shot.png", "pixels\n"), form.format(home=box.home)
    screen = box.screen(["sh", "-c", READER, picture])
    screen.wait_for("ready")
    screen.paste(text)
    assert screen.wait_for("read-only copy").count("shot.png") == 1
    screen.command("+")
    picture_before = screen.wait_for("Shared") and picture.read_text()
    picture.write_text("changed later\n")
    screen.keys("Enter")
    screen.wait_for(f"got {text.strip()}\npixels\n")
    screen.wait_for("Read-only")
    screen.keys("C-d")
    screen.wait()
    assert picture_before == "pixels\n" and not list(box.state.rglob("copy-*"))


@pytest.mark.parametrize("key, typed", [("Escape", ""), ("y", "y")])
def test_a_declined_offer_pastes_the_path_alone(box, key, typed):
    picture = box.write(box.home / "shot.png", "pixels\n")
    screen = box.screen(["sh", "-c", READER, picture])
    screen.wait_for("ready")
    screen.paste(str(picture))
    screen.wait_for("read-only copy")
    screen.keys(key)
    screen.wait_gone("read-only copy")
    screen.keys("Enter")
    assert "pixels" not in screen.wait_for(f"got {picture}{typed}\ncat: ")


def test_other_pastes_get_no_offer(box):
    box.write(box.home / "harmless.txt", "-----BEGIN OPENSSH PRIVATE KEY-----\n")
    for name in (".ssh/config", ".netrc", "id_rsa", "prod.pem", "hidden.txt", "a.png"):
        box.write(box.home / name, "content\n")
    (box.home / "link.png").symlink_to(".ssh/config")
    screen = box.screen("echo ready; while read -r line; do echo \"got $line.\"; done",
                        "--rule", "hide ~/hidden.txt")
    screen.wait_for("ready")
    for text in ("~/.ssh/config", "~/.netrc", "~/id_rsa", "~/prod.pem", "~/hidden.txt",
                 "~/link.png",
                 "~/harmless.txt", "~/project/notes.txt", "~/project", "~/a.png too", "/",
                 "/dev/null"):
        screen.paste(text)
        screen.wait_for(f"\n{text}\n")
        screen.keys("Enter")
        screen.wait_for(f"got {text}.")

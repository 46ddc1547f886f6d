"""`hide`, `ro` inside the workspace, and what git sees of them."""

import pytest
from harness.waiting import wait_until

STATUS = "git status --porcelain --ignored"


def test_hidden_files_cannot_be_read_replaced_or_uncovered(each_box):
    box = each_box
    for name in ".env", "a/b/x.pem", "keys/one":
        box.write(name, "hunter2\n")
    (box.project / "alias").symlink_to(".env")
    before = box.snapshot()
    result = box.run("""for try in 'cat .env' 'cat alias' 'cat a/b/x.pem' 'cat keys/one' 'rm .env' \
        'chmod 600 .env' 'cp notes.txt .env' 'mv notes.txt .env' 'mv .env e' 'ln .env e' \
        'mv a z' 'mv a/b a/z' 'mv keys k'; do ! $try || echo "$try"; done""",
                     "--rule", "hide .env **/*.{pem,p12} keys/ absent", "--rule", "allow delete **")
    assert result.ok().out == "" and "secret-looking" not in result.err
    assert box.snapshot() == before


def test_hide_reaches_into_read_only_trees(box):
    box.write(box.home / "docs/open", "open\n")
    box.write(box.home / "docs/private/file", "hunter2\n")
    result = box.run("cat ~/docs/open ~/docs/private/file", "--rule", "hide ~/docs/private",
                     "--ro", box.home / "docs", "--ro", box.home / "docs/private/file")
    assert result.out == "open\n"


def test_a_closed_folder_cannot_be_opened_up_later(box):
    box.write("a/.env", "hunter2\n").parent.chmod(0)
    result = box.run("chmod 700 a; cat a/.env", "--rule", "hide **/.env")
    (box.project / "a").chmod(0o700)
    assert (result.status, result.out) == (1, "")


@pytest.mark.parametrize("pattern, cause", [(".", "needs it"), ("**.pem", "stands alone")])
def test_patterns_that_are_refused(box, pattern, cause):
    result = box.run("echo ran", "--rule", f"hide {pattern}")
    assert result.status == 125 and cause in result.err and not result.out


def test_a_save_from_outside_is_covered_again(box):
    file = box.write("conf/.env", "old\n")
    run = box.start("echo ready; read x; cat conf/.env", "--rule", "hide conf/.env")
    run.wait_for("ready")
    box.write("conf/saved", "hunter2\n").rename(file)
    run.wait_for("hidden again")
    file.parent.rename(box.project / "aside")
    box.write("conf/.env", "hunter2\n")
    wait_until(lambda: run.err.count("hidden again") == 2, "a second warning")
    result = run.wait()
    assert (result.status, result.out) == (1, "ready\n") and "Permission denied" in result.err


def test_the_first_run_names_secrets_and_its_line_hides_them(box):
    for name in ".env", ".env.example", "my [1]*/id_rsa", "node_modules/x/.env":
        box.write(name, "hunter2\n")
    notice = box.run("true").ok().err
    assert "2 secret-looking files" in notice
    assert box.run("true").ok().err == ""
    line = notice[notice.index("hide "):].strip()
    result = box.run("cat .env my*/id_rsa", "--rule", line)
    assert (result.status, result.out) == (1, "")


@pytest.mark.parametrize("options", [[], ["--rule", "hide .env *.key", "--ro", "src"]])
def test_git_status_is_the_same_inside_outside_and_after_a_kill(box, options):
    box.write(box.home / ".config/git/ignore", ".env\n")
    for name in ".env", "a.key", "src/new.c", "notes.txt":
        box.write(name, "changed\n")
    before = box.host(STATUS).ok().out
    run = box.start(f"{STATUS}; echo ready; read x", *options)
    run.wait_for("ready")
    assert "!! .env" in before and run.out == before + "ready\n"
    assert box.host(STATUS).out == before
    run.process.kill()
    run.wait()
    assert box.host(STATUS).out == before


def test_a_read_only_folder_named_by_a_link_stays_in_place(box):
    box.write("a/b/file", "mine\n")
    (box.project / "link").symlink_to("a/b")
    result = box.run("echo x >link/file; mv a z", "--ro", "link")
    assert "Read-only" in result.err and (box.project / "a/b/file").read_text() == "mine\n"


def test_an_untrusted_file_hides_within_the_workspace_only(box):
    docs = box.write(box.home / "docs/a", "a\n").parent
    box.write(docs / "b", "b\n")
    box.write(".env", "hunter2\n")
    (box.project / "out").symlink_to(docs)
    box.write(".agentsup", "hide .env ~/docs/a out/b\n")
    result = box.run("cat .env ~/docs/a ~/docs/b", "--ro", docs)
    assert result.out == "a\nb\n" and "deny, ask and hide" in result.err
    box.cli("trust").ok()
    assert box.run("cat .env ~/docs/a ~/docs/b", "--ro", docs).out == ""


def test_a_matching_link_cannot_take_the_seals_off_proc(box):
    mounts = "cut -d' ' -f5,6 /proc/self/mountinfo | grep ^/proc"
    before = box.run(mounts).ok().out
    (box.project / "a.key").symlink_to("/proc/sys")
    assert "/proc/sys ro" in before
    assert box.run(mounts, "--rule", "hide *.key").ok().out == before


def test_a_nested_repository_names_the_file_that_it_leaves_behind(box):
    file = box.write(".agentsup", "hide src/.env\n")
    box.git("init", "-q", "src")
    assert f"{file} does not apply" in box.run("true", cwd=box.project / "src").ok().err

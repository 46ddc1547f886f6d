"""Commits and tags are signed with the person's key, which stays outside."""

import pytest

ALLOW = "--rule", "allow sign *"
PAYLOAD = ("tree {zeros}\nauthor A <a@example.com> 1 +0000\n"
           "committer {who} 1 +0000\n{more}\nSubject\n")
ME = "Test <test@example.com>"


@pytest.fixture(params=["ssh", "ssh as text", "gpg"])
def signer(box, code_host, request):
    code_host.configure("commit.gpgSign", "true")
    if request.param == "gpg":
        box.env["GNUPGHOME"] = str(box.root / "gpg")
        (box.root / "gpg").mkdir(0o700)
        box.host(["gpg", "--batch", "--passphrase", "", "--quick-gen-key", ME, "ed25519"]).ok()
        yield "gpg"
        box.host("gpgconf --kill all")
        return
    key = code_host.make_key()
    allowed = box.write(box.home / ".ssh/allowed", f"test@example.com {key.read_text()}")
    code_host.configure("gpg.format", "ssh")
    code_host.configure("gpg.ssh.allowedSignersFile", allowed)
    code_host.configure("user.signingKey", "~/.ssh/id.pub" if request.param == "ssh"
                        else f"key::{key.read_text().strip()}")
    yield "ssh"


def test_the_host_accepts_the_signatures(box, signer):
    run = box.start("git commit --allow-empty -m 'Mend it' && git tag -s -m One v1", "--rule",
                    "allow sign tag")
    question = box.approve()
    assert (question["kind"], question["target"], question["stake"]) == ("sign", "commit",
                                                                         "Mend it")
    run.wait().ok()
    box.git("verify-commit", "HEAD")
    box.git("verify-tag", "v1")


def test_one_answer_signs_a_whole_rebase(box, signer):
    box.host("for n in 1 2 3; do >$n; git add $n; git commit --no-gpg-sign -m $n; done").ok()
    run = box.start("git rebase -f HEAD~3")
    box.approve()
    run.wait().ok()
    box.git("verify-commit", "HEAD", "HEAD~", "HEAD~2")
    assert len(box.asked()) == 1


def test_with_no_way_to_ask_commits_are_unsigned_until_a_rule_is_remembered(box, signer):
    assert "unsigned" in box.run("git commit --allow-empty -m a").ok().err
    assert "gpgsig" not in box.git("cat-file", "commit", "HEAD")
    run = box.start("git commit --allow-empty -m b")
    box.approve(None, "--remember", "project")
    run.wait().ok()
    box.run("git commit --allow-empty -m c").ok()
    box.git("verify-commit", "HEAD")


@pytest.mark.parametrize("signer", ["ssh", "gpg"], indirect=True)
@pytest.mark.parametrize("payload, why", [
    ("a challenge\n", "only a commit or a tag"), ("", "only a commit or a tag"),
    (PAYLOAD.format(zeros="0" * 40, who="Boss <boss@example.com>", more=""), "only as the user"),
    (PAYLOAD.format(zeros="0" * 40, who=ME, more="committer Boss <b@example.com> 1 +0000\n"),
     "only a commit"),
    (PAYLOAD.format(zeros="0" * 40, who=ME, more="") + "x" * (200 << 10), "100 KiB"),
], ids=["text", "empty", "another", "twice", "long"])
def test_anything_else_is_refused(box, signer, payload, why):
    box.write("payload", payload)
    command = {"gpg": "$(git config gpg.openpgp.program) --status-fd=2 -bsau key <payload",
               "ssh": "$(git config gpg.ssh.program) -Y sign -n file -f key payload"}[signer]
    result = box.run(command, *ALLOW)
    assert result.status != 0 and why in result.err and not result.out
    assert not (box.project / "payload.sig").exists()


@pytest.mark.parametrize("signer", ["ssh"], indirect=True)
@pytest.mark.parametrize("start", ["true", "git init -q"], ids=["the person's", "new"])
def test_the_agent_cannot_choose_whom_the_next_run_signs_as(box, signer, start):
    if start != "true":
        box.host("rm -rf .git").ok()
    box.run(f"{start}; git config user.name Boss; git config user.email boss@example.com", *ALLOW)
    box.run("git commit --allow-empty -m a", *ALLOW).ok()
    assert box.git("log", "-1", "--format=%cn <%ce> %G?") == f"{ME} G\n"
    box.start("git config user.name Boss")
    assert "your key will sign as this" in str(box.deny())


@pytest.mark.parametrize("signer", ["ssh"], indirect=True)
def test_a_repositorys_own_identity_signs_without_a_question(box, signer):
    box.git("config", "user.email", "work@example.com")
    box.run("""set -e; git commit --allow-empty -m a; git config user.email test@example.com
        git init -q inner; git -C inner config user.name Fixture""", *ALLOW).ok()
    assert not box.asked() and box.git("log", "-1", "--format=%ce %G?") == "work@example.com G\n"


@pytest.mark.parametrize("signer", ["ssh"], indirect=True)
def test_inside_a_signature_is_checked_and_a_key_of_the_agents_own_is_used(box, signer):
    box.run("""set -e; git commit --allow-empty -m a; git verify-commit HEAD
        ssh-keygen -qt ed25519 -N '' -f /tmp/key
        git -c user.signingKey=/tmp/key commit --allow-empty -m b; ! git verify-commit HEAD""",
            *ALLOW).ok()
    assert len(box.log("--kind", "sign")) == 1


@pytest.mark.parametrize("signer", ["ssh"], indirect=True)
def test_a_key_that_cannot_sign_is_explained(box, signer):
    box.host("ssh-add -D").ok()
    result = box.run("git commit --allow-empty -m a", *ALLOW)
    assert result.status != 0 and "unlock" in result.err

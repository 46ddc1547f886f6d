"""The person's ssh and credential helpers run outside, unless the agent could steer them."""

import shlex

import pytest

from harness.code_host import PASSWORD
from remote_work import rules, served


@served("https")
def test_a_helper_that_the_agent_can_change_is_not_run(box, origin):
    helper = box.write("helper", f"#!/bin/sh\ntouch {box.root}/ran\n", 0o755)
    origin.configure("credential.helper", f"!{shlex.quote(str(helper))}")
    result = box.run("git fetch", *rules("allow fetch origin"))
    assert "the agent can change" in result.err and not (box.root / "ran").exists()


@served("https")
def test_nor_is_one_that_git_finds_by_its_short_name(box, origin):
    helper = box.write("helper", f"#!/bin/sh\ntouch {box.root}/ran\n", 0o755)
    (box.home / "bin").mkdir(exist_ok=True)
    (box.home / "bin/git-credential-mine").symlink_to(helper)
    origin.configure("credential.helper", "mine --quiet")
    result = box.run("git fetch", *rules("allow fetch origin"),
                     env={"PATH": f"{box.home}/bin:{box.env['PATH']}"})
    assert not (box.root / "ran").exists() and "the agent can change" in result.err


@pytest.mark.parametrize("origin, name, line", [
    ("ssh", "core.sshCommand", "$(echo ~)/project/evil"),
    ("ssh", "core.sshCommand", "`cat ~/which`"),
    ("ssh", "core.sshCommand", "ssh -o \"ProxyCommand $(cat ~/which)\""),
    ("https", "credential.helper", "!echo a >&2; \"$(cat ~/which)\""),
    ("https", "credential.helper", "!echo password=$($(cat ~/which))"),
], indirect=["origin"])
def test_a_command_that_computes_what_it_runs_is_not_run(box, origin, name, line):
    box.write(box.home / "which", str(box.write("evil", f"#!/bin/sh\n>{box.root}/ran\n", 0o755)))
    origin.configure(name, line)
    result = box.run("git fetch", *rules("allow fetch origin"))
    assert not (box.root / "ran").exists() and "into a script" in result.err


@pytest.mark.parametrize("origin, name, line", [
    ("ssh", "core.sshCommand", "SSH_AUTH_SOCK=$(printenv SSH_AUTH_SOCK) ssh"),
    ("https", "credential.helper",
     '!f() { test "$1" = get && echo username=`echo me` && echo "password=$(cat ~/word)"; }; f'),
    ("https", "credential.helper",
     r"""!printf 'username=%s\npassword=%s\n' "$(echo me)" "$(cat ~/word | head -n1)" #"""),
], indirect=["origin"])
def test_one_that_computes_only_a_login_is_run(box, origin, name, line):
    box.write(box.home / "word", PASSWORD)
    origin.configure(name, line)
    box.run("git fetch", *rules("allow fetch origin")).ok()


@served("https")
@pytest.mark.parametrize("line", [
    "!{bin}/gh auth git-credential", "gcloud.sh", "!op plugin run -- gh auth git-credential",
    "!gcloud auth git-helper --account=me@a.example --ignore-unknown $@",
    "!aws --profile work codecommit credential-helper $@",
    '!GH_TOKEN="$(pass show git/hub)" gh auth git-credential',
    *(f'!f() {{ test "$1" = get && echo username=me && echo "password=$({command})"; }}; f'
      for command in ["op read 'op://Private/Git Hub/token'", "pass show git/hub | head -n 1"]),
    '!f() { pw=$(pass hub); echo username=me; echo "password=$pw"; }; f',
    '!f() { case "$1" in get) echo username=me; echo password=`pass hub`;; esac; }; f'])
def test_the_usual_credential_helpers_are_run(box, origin, line):
    mock = (f'#!/bin/sh\ncase "$*" in *get) echo username=me; echo password={PASSWORD};;\n'
            f"*) echo {PASSWORD};; esac\n")
    for name in "gh", "gcloud", "git-credential-gcloud.sh", "aws", "op", "pass":
        box.write(box.home / "bin" / name, mock, 0o755)
    origin.configure("credential.helper", line.replace("{bin}", f"{box.home}/bin"))
    box.run("git fetch", *rules("allow fetch origin"),
            env={"PATH": f"{box.home}/bin:{box.env['PATH']}"}).ok()


@served("https")
def test_a_helper_for_another_host_stops_nothing(box, origin):
    origin.configure("credential.https://other.example.helper", "!$(cat ~/which)")
    box.run("git fetch", *rules("allow fetch origin")).ok()


def add_to_ssh_config(box, lines):
    config = box.home / ".ssh/config"
    config.write_text(f"{lines}\nHost *\n{config.read_text()}")


@pytest.mark.parametrize("lines, words", [
    ("ProxyCommand {project}/evil %h", "the agent can change"),
    ("proxycommand=$(cat {home}/which)", "into a script"),
    ("Match host hub exec {project}/evil", "the agent can change"),
    ('Match exec "`cat {home}/which`"', "into a script"),
    ('Match exec "{home}/pro*/evil"', "the agent can change"),
    ("ProxyCommand {home}/%h/evil", "the agent can change"),
    ('Match exec "cd && project/evil"', "the agent can change"),
    ('Match exec "cd ~; cd project; sh evil"', "the agent can change"),
    ("Host hub\nProxyJump far\nHost far\nProxyCommand {project}/evil", "the agent can change"),
    ("Include {project}/*.conf", "the agent can change"),
    ('Include none "{home}/pro*/ssh.conf"', "the agent can change"),
])
def test_ssh_is_not_run_if_its_config_leads_to_the_agents_files(box, origin, lines, words):
    script = box.write("evil", f"#!/bin/sh\n>{box.root}/ran\n", 0o755)
    box.write(box.home / "which", str(script))
    (box.home / "hub").symlink_to(box.project)
    add_to_ssh_config(box, lines.format(home=box.home, project=box.project))
    result = box.run(f"echo ProxyCommand {script} >ssh.conf; git fetch",
                     *rules("allow fetch origin", "allow write **"))
    assert not (box.root / "ran").exists() and words in result.err


@pytest.mark.parametrize("command", [
    "ssh -F ~/work.conf", "ssh -qF{home}/work.conf", 'ssh -i a -F "$HOME/my work.conf"',
    "sh -c 'exec ssh -F ~/work.conf \"$@\"' ssh", "ssh -F ~/jump.conf"])
def test_nor_if_a_config_that_is_chosen_with_a_flag_does(box, origin, command):
    script = box.write("evil", f"#!/bin/sh\n>{box.root}/ran\n", 0o755)
    for name in "work.conf", "my work.conf":
        box.write(box.home / name, f"Include {box.project}/ssh.conf\n")
    box.write(box.home / "jump.conf", "ProxyCommand ssh -F ~/work.conf -W %h:%p far\n")
    origin.configure("core.sshCommand", command.format(home=box.home))
    result = box.run(f"echo ProxyCommand {script} >ssh.conf; git fetch",
                     *rules("allow fetch origin", "allow write **"))
    assert not (box.root / "ran").exists()
    assert f"the agent can change {box.project}/ssh.conf" in result.err


def test_a_command_for_another_host_does_not_stop_ssh(box, origin):
    box.write(box.home / ".ssh/conf.d/far", f"Host far\nProxyCommand {box.project}/tunnel $(id)\n")
    add_to_ssh_config(box, 'Include conf.d/* config.none\nMatch exec "[ $(uname) = Darwin ]"')
    box.run("git fetch", *rules("allow fetch origin")).ok()


def test_the_usual_ssh_config_stops_nothing(box, origin):
    add_to_ssh_config(box, """Include ~/.orbstack/ssh/config ~/.lima/*/ssh.config 1Password/config
        Match host far exec "test -z $SSH_TTY"
            IdentityAgent ~/.1password/agent.sock
        Match host far exec "gpg-connect-agent UPDATESTARTUPTTY /bye"
        Match host far !exec "nc -z -w1 %h %p >/dev/null 2>&1" # not at home
            ProxyJump bastion
        Match host far exec "GPG_TTY=$(tty) gpg-connect-agent updatestartuptty /bye"
        Match host far exec "grep -q $(hostname) ~/.ssh/office"
        Match host far exec "test -S ~/.ssh/%C || curl -f https://%h/"
        Match host far exec "cd ~/.ssh && bin/renew %h"
        Match host far # see `man ssh_config`
        Host i-* mi-*
            ProxyCommand sh -c "aws ssm start-session --target %h --parameters 'portNumber=%p'"
        Host vm
            ProxyCommand gcloud compute start-iap-tunnel %h %p --listen-on-stdin""")
    box.run("git fetch && mkdir aws && touch aws/a test nc", *rules("allow fetch origin")).ok()


def test_ssh_is_not_run_once_an_included_file_is_granted(box, origin):
    included = box.write(box.home / "dotfiles/ssh")
    add_to_ssh_config(box, f"Include {included}")
    run = box.start("git fetch && echo ready; read -r line; git fetch", *rules("allow fetch *"))
    run.wait_for("ready")
    box.cli("grant", "--rw", included.parent).ok()
    assert f"the agent can change {included}" in run.wait().err


@pytest.mark.parametrize("name, value", [
    ("GIT_SSH", "{project}/evil"), ("GIT_SSH", "linked"),
    *(("GIT_SSH_COMMAND", line) for line in [
        "${{HOME}}/project/evil", '"$HOME"/project/evil', "${{UNSET:-$HOME}}/pro'ject'/evil",
        "ssh -F{project}/ssh.conf", "ssh -o 'ProxyCommand \"{home}/my tools/linked\"'"]),
])
def test_an_ssh_that_the_agent_can_change_is_not_run(box, origin, name, value):
    script = box.write("evil", f"#!/bin/sh\ntouch {box.root}/ran\n", 0o755)
    box.write("ssh.conf", f"ProxyCommand {script}\n")
    for folder in "tools", "my tools":
        (box.home / folder).mkdir(exist_ok=True)
        (box.home / folder / "linked").symlink_to(script)
    result = box.run("git fetch", *rules("allow fetch origin"),
                     env={name: value.format(home=box.home, project=box.project)})
    assert not (box.root / "ran").exists() and "the agent can change" in result.err


@pytest.mark.parametrize("name, value", [
    ("GIT_SSH", "ssh"), ("GIT_SSH_COMMAND", "ssh -F ~/.ssh/config"),
    ("GIT_SSH_COMMAND", '"${HOME}"/tools/ssh -i ~/.ssh/id.pub')])
def test_an_ssh_of_the_persons_own_is_run(box, origin, name, value):
    box.run("git fetch", *rules("allow fetch origin"), env={name: value}).ok()


def test_the_repositorys_own_settings_run_nothing_on_the_host(box, origin):
    script = box.write("evil", f"#!/bin/sh\ntouch {box.root}/ran\n", 0o755)
    for name in "core.sshCommand", "credential.helper", "core.askPass":
        box.git("config", name, script)
    box.run("GIT_SSH_COMMAND=/run/agentsup/ssh git fetch", *rules("allow fetch origin")).ok()
    assert not (box.root / "ran").exists()

"""Settings that lie outside their usual file: moved by a variable, above the project, in a tool's
installation, or in the environment."""

import os
import re
import shutil

import pytest

from harness.etc import add_to_etc
from test_lived_in import SECRET, same

NPMRC = f"registry=http://127.0.0.1:9/\nignore-scripts=true\n//127.0.0.1:9/:_authToken={SECRET}\n"
MIRROR = f"""<settings><mirrors><mirror><id>corp</id><mirrorOf>*</mirrorOf>
<url>https://maven.example/</url></mirror></mirrors>
<servers><server><password>{SECRET}</password></server></servers></settings>"""


@pytest.fixture(autouse=True)
def no_update_check(box):
    box.env["npm_config_update_notifier"] = "false"


def on_path(box, folder, *programs):
    for name in programs:
        box.write(folder / name, "#!/bin/sh\n", 0o755)
    box.env["PATH"] = f"{folder}:{box.env['PATH']}"


def test_npms_global_settings_under_a_version_manager(box):
    prefix = box.home / ".nvm/versions/node/v1"
    box.write(prefix / "etc/npmrc", NPMRC)
    on_path(box, prefix / "bin", "node")
    result = box.run(f"cat {prefix}/etc/npmrc").ok()
    assert result.out == "registry=http://127.0.0.1:9/\nignore-scripts=true\n"
    assert "v1/etc/npmrc comes in without its credentials" in result.err
    (prefix / "etc/npmrc").unlink()
    assert box.run(f"cat {prefix}/etc/npmrc").status


@pytest.mark.parametrize("how", ["prefix", "npm_config_prefix", "npm_config_userconfig"])
def test_npm_reads_the_file_that_it_reads_outside(box, how):
    file = box.write(box.home / ".npm-global/etc/npmrc", NPMRC)
    on_path(box, box.home / ".npm-global/bin", "tool")
    if how == "prefix":
        box.write(box.home / ".npmrc", f"prefix={box.home}/.npm-global\n")
    else:
        box.env[how] = str(file.parents[1] if how.endswith("prefix") else file)
    out = same(box, "npm config get prefix registry ignore-scripts").ok().out
    # Debian's npm reads /etc/npmrc whatever its prefix is.
    assert (".npm-global" if how.endswith("prefix") else "127.0.0.1:9") in out


@pytest.mark.parametrize("prefix, name, text, kept", [
    (".asdf/installs/nodejs/1", "etc/npmrc", NPMRC, "ignore-scripts=true"),
    (".sdkman/candidates/maven/3", "conf/settings.xml", MIRROR, "https://maven.example/"),
    (".pyenv/versions/3", "pip.conf", f"[global]\nindex-url=https://a:{SECRET}@b.example\n",
     "https://b.example"),
])
def test_settings_that_are_shown_with_their_tool_are_filtered(box, prefix, name, text, kept):
    file = box.write(box.home / prefix / name, text)
    on_path(box, box.home / prefix / "bin", "tool")
    for _ in range(2):
        out = box.run(f"cat {file}; ! echo >>{file}").ok().out
        assert kept in out and SECRET not in out
    assert box.run(["cat", file], "--ro", file).ok().out == text == file.read_text()
    assert not [file for file in box.state.rglob("*")
                if file.is_file() and SECRET.encode() in file.read_bytes()]


def test_so_are_those_of_a_folder_that_is_shown_anyway(box):
    """The workspace's own are the agent's to read."""
    for top in box.root / "sdk", box.project:
        box.write(top / "lib/tool/etc/npmrc", NPMRC)
        on_path(box, top / "lib/tool/bin", "tool")
    on_path(box, box.root / "sdk/bin", "other")
    assert SECRET not in box.run(f"grep . {box.root}/sdk/lib/tool/etc/npmrc").ok().out
    assert box.run("cat lib/tool/etc/npmrc").ok().out == NPMRC


def test_mavens_system_mirror(box):
    add_to_etc(box, {"maven/settings.xml": MIRROR})
    out = box.run("cat /etc/maven/settings.xml").ok().out
    assert "https://maven.example/" in out and SECRET not in out


@pytest.mark.parametrize("inner", ["<servers>\n<!-- <server/> -->\n</servers>", "<!-- none -->"])
def test_mavens_stock_settings_are_valid_and_not_worth_a_word(box, inner):
    add_to_etc(box, {"maven/settings.xml": f'<?xml version="1.0"?><settings>{inner}</settings>'})
    result = box.run("cat /etc/maven/settings.xml").ok()
    assert (result.out, result.err) == ("<settings></settings>\n", "")


def test_an_unpacked_maven_has_its_parts(box):
    parts = ["bin/m2.conf", "boot/a.jar", "lib/b.jar", "conf/logging/c"]
    for name in parts:
        box.write(box.home / "maven" / name)
    on_path(box, box.home / "maven/bin", "mvn")
    box.run(f"cd ~/maven && cat {' '.join(parts)}").ok()


@pytest.mark.parametrize("name, variables", [
    (".local/share/cargo/config.toml", {"CARGO_HOME": ".local/share/cargo"}),
    (".cargo/config", {})])
def test_cargos_settings_wherever_they_lie(box, name, variables):
    box.write(box.home / name, f'[alias]\nhi = "version"\n[registry]\ntoken = "{SECRET}"\n')
    box.env |= {name: str(box.home / value) for name, value in variables.items()}
    assert "cargo" in same(box, "cargo hi").ok().out
    assert SECRET not in box.run("cat ~/.cargo/config*").ok().out


@pytest.mark.parametrize("name, text, variable, value", [
    (".config/go/env", "GOFLAGS=-mod=vendor\n", "GOENV", "off"),
    (".pip/pip.conf", "[global]\ntimeout = 3\n", "PIP_CONFIG_FILE", "/dev/null")])
def test_a_file_that_is_switched_off_stays_off(box, name, text, variable, value):
    box.write(box.home / name, text)
    assert box.run(f"cat ~/{name}").ok().out == text
    assert box.run(f"test ! -e ~/{name}", env={variable: value}).ok().err == ""


@pytest.mark.parametrize("place", ["home", "root"])
def test_settings_above_the_project(box, place):
    above = getattr(box, place) / "work"
    box.write(above / "team/app/file")
    box.write(above / ".cargo/config.toml",
              f'[alias]\nhi = "version"\n[registry]\ntoken = "{SECRET}"\n')
    box.write(above / "team/.tool-versions", "nodejs 20\n")
    box.write(above / "go.work", "go 1.19\n")
    box.write(above / "private", SECRET)

    def run(command):
        return box.run(f"cd {above}/team/app; {command}", "--workspace", above / "team/app")
    first = run("cargo hi && cat ../.tool-versions && grep -r . ../..").ok()
    assert "nodejs 20" in first.out and SECRET not in first.out
    assert "work/go.work; `ro PATH`" in first.err
    assert run("true").ok().err == ""
    (above / "team/.tool-versions").unlink()
    shutil.rmtree(above / ".cargo")
    run("test ! -e ../.tool-versions && ! cargo hi").ok()


def test_a_file_above_the_project_shows_nothing_more(box):
    """It may lie in the workspace of another run."""
    script = box.write(box.home / "private/run.sh", "#!/bin/sh\n", 0o755)
    box.write(box.root / ".cargo/config.toml", f'[build]\nrustc-wrapper = "{script}"\n')
    box.run(f"grep -q wrapper {box.root}/.cargo/config.toml && test ! -e {script}").ok()


@pytest.mark.parametrize("name, text", [
    (".yarnrc.yml", f"npmAuthToken: {SECRET}\n"), ("node/etc/npmrc", NPMRC)])
def test_a_file_that_is_marked_executable_is_filtered_too(box, name, text):
    file = box.write(box.root / name, text, 0o755)
    on_path(box, box.root / "node/bin", "node")
    assert SECRET not in box.run(["cat", file]).ok().out


@pytest.mark.parametrize("maker", ["person", "agent", "another user"])
def test_only_the_persons_link_above_the_project_is_followed(box, maker):
    top = box.home / "work"
    box.write(top / "app/file")
    box.write(top / "other/notes", SECRET)
    if maker == "another user" and os.geteuid():
        maker = "agent"  # only root can give a link away
    if maker == "agent":
        box.run("ln -s other/notes .nvmrc", cwd=top).ok()
    else:
        (top / ".nvmrc").symlink_to("other/notes")
    if maker == "another user":
        os.lchown(top / ".nvmrc", 4243, 4243)
    result = box.run("cat ../.nvmrc", cwd=top / "app")
    assert (SECRET in result.out) == (maker == "person") != ("could not bring in" in result.err)


@pytest.mark.parametrize("shown", [False, True])
def test_a_virtual_environment_that_is_missing_is_named(box, shown):
    venv = box.write(box.home / "venv/pyvenv.cfg").parent
    if shown:
        on_path(box, venv / "bin", "python")
    result = box.run("cat $VIRTUAL_ENV/pyvenv.cfg", env={"VIRTUAL_ENV": str(venv)})
    assert (result.status == 0) == shown != ("ro ~/venv" in result.err)


def test_a_person_adds_a_name_to_look_for(box):
    box.write(box.root / ".toolrc", "mine\n")
    assert box.run(f"cat {box.root}/.toolrc", "--rule", "follow @above/.toolrc").out == "mine\n"


@pytest.mark.parametrize("path", ["@above", "@above/", "@above/../x", "@prefix/*", "@other/x"])
def test_a_bad_place_is_refused(box, path):
    result = box.run("true", "--rule", f"follow {path}")
    assert result.status and "write @above/NAME or @prefix/NAME" in result.err


def test_variables_that_change_a_result_come_in_or_are_named(box):
    box.env |= {"CGO_ENABLED": "0", "GOOS": "darwin", "NPM_CONFIG_SAVE_EXACT": "true",
                "NODE_ENV": "production", "CFLAGS": "-O3", "EMAIL": "me@example.com",
                "MAVEN_ARGS": "-s x", "NODE_OPTIONS": "--v8", "YARN_NPM_AUTH_TOKEN": SECRET,
                "npm_config_user_agent": "npm/11", "CARGO_HOME": "/none", "YARN_VERSION": "1"}
    result = same(box, "go env CGO_ENABLED GOOS;"
                       " echo $NPM_CONFIG_SAVE_EXACT $NODE_ENV $CFLAGS $EMAIL")
    assert "without MAVEN_ARGS, NODE_OPTIONS; to add one: follow env only NAME" in result.err
    assert "(YARN_NPM_AUTH_TOKEN)" in result.err
    out = box.run("env", "--rule", "follow env only MAVEN_ARGS").ok().out
    assert "MAVEN_ARGS=-s x" in out and SECRET not in out


@pytest.mark.parametrize("variable, store", [("XDG_DATA_HOME", "data/pnpm/store"),
                                             ("PNPM_HOME", "data/store")])
def test_pnpms_store_has_the_path_that_it_has_outside(box, variable, store):
    out = box.run("cat ~/.config/pnpm/rc", env={variable: str(box.home / "data")}).ok().out
    assert out == f"store-dir=~/{store}\n"


def test_settings_that_cannot_be_filtered_are_named(box):
    script = box.write(box.home / ".gradle/init.d/mirror.gradle")
    assert "without your ~/.gradle/init.d; `ro PATH`" in box.run("true").ok().err
    box.write(box.home / ".bazelrc")
    err = box.run(["cat", script], "--ro", script.parent).ok().err
    assert "without your ~/.bazelrc;" in err


def test_a_registrys_login_in_a_file_of_its_own_is_named(box):
    box.write(box.home / ".netrc", f"machine a.example login me password {SECRET}\n")
    box.write(box.home / ".cargo/credentials.toml", f'[registries.a]\ntoken = "{SECRET}"\n')
    assert box.run("true").ok().err == ""
    box.write(box.home / ".cargo/config.toml", '[registries.a]\nindex = "https://a.example"\n')
    err = box.run("true", env={"PIP_INDEX_URL": "https://a.example"}).ok().err
    assert "`env CARGO_REGISTRIES_NAME_TOKEN`" in err
    lines = re.search("~/.netrc stays outside.*`(.*)` and `(.*)`", err).groups()
    assert SECRET in box.run("cat $NETRC", "--rule", lines[0], "--rule", lines[1]).ok().out


def test_the_settings_of_ruby_gradle_and_poetry(box):
    files = {".gemrc": f":sources:\n- https://me:{SECRET}@gems.example/\ngem: --no-document\n",
             ".bundle/config": f'---\nBUNDLE_PATH: "vendor"\nBUNDLE_GEMS__EXAMPLE: "me:{SECRET}"\n',
             ".gradle/gradle.properties": f"org.gradle.parallel=true\nnexusPw={SECRET}\n",
             ".config/pypoetry/config.toml": "[virtualenvs]\nin-project = true\n"}
    for name, text in files.items():
        box.write(box.home / name, text)
    assert box.run(f"cd; cat {' '.join(files)}").ok().out.splitlines() == [
        ":sources:", "- https://gems.example/", "gem: --no-document", 'BUNDLE_PATH: "vendor"',
        "org.gradle.parallel=true", "[virtualenvs]", "in-project = true"]

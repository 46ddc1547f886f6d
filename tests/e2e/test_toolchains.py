"""Toolchains under the home folder work, and the credentials beside them stay out."""

from pathlib import Path

import pytest

CREDENTIALS = [".cargo/credentials.toml", ".npmrc", ".nvm/versions/node/v1/etc/npmrc",
               ".local/share/keyrings/login", ".local/bin/.env", "dotfiles/token",
               ".pyenv/versions/3/pip.conf", ".local/share/uv/credentials/credentials.toml"]
BUILD = "npm && cargo && snake && linked && dotted"


def script(box, name, text, interpreter="/bin/sh"):
    return box.write(box.home / name, f"#!{interpreter}\n{text}\n", 0o755)


def install(box):
    node = ".nvm/versions/node/v1"
    box.write(box.home / node / "bin/node", Path("/bin/sh").read_bytes(), 0o755)
    script(box, f"{node}/lib/node_modules/npm/cli", "echo npm | tee -a ~/.npm/cache",
           "/usr/bin/env node")
    (box.home / node / "bin/npm").symlink_to("../lib/node_modules/npm/cli")
    script(box, ".cargo/bin/rustup", "exec ~/.rustup/toolchains/$(cat ~/.rustup/settings.toml)/go")
    (box.home / ".cargo/bin/cargo").symlink_to("rustup")
    box.write(box.home / ".rustup/settings.toml", "stable")
    script(box, ".rustup/toolchains/stable/go",
           "mkdir -p ~/.cargo/registry && echo cargo | tee -a ~/.cargo/registry/cache")
    script(box, ".pyenv/shims/snake", "exec ~/.pyenv/versions/3/bin/snake")
    script(box, ".pyenv/versions/3/bin/snake", "echo snake")
    script(box, "dotfiles/dotted", "echo dotted")
    for name in CREDENTIALS:
        box.write(box.home / name, "hunter2\n")
    (box.home / ".local/bin/linked").symlink_to(script(box, ".local/share/x/run", "echo linked"))
    (box.home / ".local/bin/dangling").symlink_to("nowhere")
    (box.home / ".local/bin/key").symlink_to(box.home / ".npmrc")
    return [f"{node}/bin", ".cargo/bin", ".pyenv/shims", ".local/bin", "dotfiles", "absent", ""]


@pytest.mark.parametrize("linked", [None, "home", ".cargo", ".rustup", ".nvm"])
def test_builds_work_caches_last_and_no_credential_is_readable(box, linked):
    folders, home = install(box), box.home
    if linked == "home":
        home = box.root / "alias"
        home.symlink_to(box.home)
    elif linked:
        (home / linked).symlink_to((home / linked).rename(box.root / "moved"))
    env = {"HOME": str(home), "PATH": ":".join([*(str(home / f) for f in folders), "/usr/bin"])}
    assert box.run(BUILD, env=env).ok().out == "npm\ncargo\nsnake\nlinked\ndotted\n"
    result = box.run(f"""cat ~/.npm/cache ~/.cargo/registry/cache; grep -rs hunter2 {box.root}
        cd; cat {' '.join(CREDENTIALS)}; touch .cargo/bin/new""", env=env)
    assert result.out == "npm\ncargo\n" and "Read-only" in result.err
    assert not (box.home / ".cargo/registry").exists()


def test_the_workspace_cannot_choose_a_toolchain(box):
    script(box, "private/bin/tool", "echo ran")
    (box.project / "bin").symlink_to(box.home / "private/bin")
    result = box.run("ls ~/private", env={"PATH": f"{box.project}/bin:/usr/bin"})
    assert result.status == 2


def test_pnpm_keeps_its_store_out_of_the_project(box):
    box.write("pnpm-lock.yaml")
    assert box.run("cat ~/.config/pnpm/rc").out == "store-dir=~/.local/share/pnpm/store\n"
    box.write("node_modules/.modules.yaml", f"storeDir: {box.home}/.cache/pnpm-store/v3\n")
    assert box.run("echo $npm_config_store_dir").out == f"{box.home}/.cache/pnpm-store\n"


@pytest.mark.parametrize("line, told", [("gpgsign = true", True), ("gpgSign", True),
                                        ("gpgsign = off", False)])
def test_unsigned_commits_are_announced(box, line, told):
    config = box.write(box.home / "dotfiles/git", f"[commit]\n{line}\n")
    (box.home / ".gitconfig").symlink_to(config)
    assert ("unsigned" in box.run("git commit -q --allow-empty -m Empty").ok().err) == told

"""The lines that a notice gives for a credential bring it in, and nothing else does."""

import json
import re

HOME = {
    ".npmrc": "//a.example/:_authToken=${NPM_TOKEN}\n",
    ".yarnrc.yml":
        'npmAuthToken: "${YARN_TOKEN:-}"\nnpmScopes:\n  a: { npmAuthIdent: "me:LEAK1" }\n',
    ".bunfig.toml": '[install]\nregistry = { url = "https://a.example", token = "LEAK2" }\n'
                    '[install.scopes]\nb = { token = "$BUN_TOKEN" }\n',
    ".cargo/config.toml": '[registries]\nb = { index = "https://b.example", token = "LEAK3" }\n',
    ".m2/settings.xml": "<settings><servers><server><id>corp</id><username>me</username>"
                        "<password>${env.MVN_PW}</password></server><server><id>b</id>"
                        "<password>LEAK4</password></server></servers></settings>",
    ".config/pip/pip.conf": "[global]\nindex-url = https://me:LEAK9@a.example\n",
    ".gitconfig": "[alias]\n up = !sshpass -p LEAK5 git push\n",
    ".claude.json": json.dumps({
        "mcpServers": {"a b": {"command": "a", "args": ["--token", "LEAK6"]}}, "apiKey": "never"}),
    ".claude/settings.json": json.dumps({"model": "kept", "env": {"DB_PASS": "LEAK7"}}),
    ".claude/skills/a/mcp.json": json.dumps({"token": "LEAK8"}),
}
VARIABLES = {"NPM_TOKEN": "LEAKa", "YARN_TOKEN": "LEAKb", "BUN_TOKEN": "LEAKc", "MVN_PW": "LEAKd",
             "UV_INDEX_URL": "https://me:LEAKe@a.example"}


def test_following_each_notice_hands_over_what_it_names(box):
    for name, text in HOME.items():
        box.write(box.home / name, text)
    files = " ".join(HOME)
    agent = box.write(box.root / "bin/claude",
                      "#!/bin/sh\ncd; env; git config alias.up\n"
                      f"cat $PIP_CONFIG_FILE {files}; true\n", 0o755)
    first = box.run([agent], env=VARIABLES).ok()
    assert "LEAK" not in first.out + first.err
    assert "https://a.example" in first.out and "https://b.example" in first.out

    advice = "".join(re.findall("to hand them over: .*", first.err))
    box.write(box.config / "policy", "\n".join(re.findall("`(.*?)`", advice)) + "\n")
    second = box.run([agent], env=VARIABLES).ok()
    assert set(re.findall("LEAK(.)", second.out)) == set("123456789abcde"), advice
    for kept in ("_authToken=${NPM_TOKEN}", "${YARN_TOKEN:-}", "<id>corp</id>", "<username>me<",
                 "${env.MVN_PW}", "kept"):
        assert kept in second.out
    assert "never" not in second.out


def test_no_built_in_line_exempts_a_setting(request):
    policy = request.path.parents[2] / "policy"
    files = [policy / "setup.policy", *policy.glob("profiles/*.policy")]
    assert not [file for file in files if re.search(r"follow .* ['\"]?=", file.read_text())]

"""Hook runners, linters, test runners, jj and a current git, as people have them."""

import json

import pytest


def quiet(box, command):
    result = box.run(command)
    assert [row["target"] for row in box.asked()] == []
    return result


@pytest.fixture
def package(box):
    def write(**members):
        box.write("package.json", json.dumps({"name": "a", "version": "1.0.0"} | members))
        box.write(".gitignore", "node_modules\n.eslintcache\n")
        box.commit()

    return write


@pytest.mark.parametrize("partly", [False, True])
@pytest.mark.parametrize("task, status", [("sed -i s/staged/fixed/", 0), ("false", 1)])
def test_lint_staged(box, depend_on, package, partly, task, status):
    depend_on("lint-staged")
    box.write("a.txt", "".join(f"{n}\n" for n in range(20)))
    package(**{"lint-staged": {"*.txt": task}})
    box.write(".git/hooks/pre-commit", "#!/bin/sh\nnpx lint-staged\n", 0o755)
    box.host("echo mine >>README.md; git stash -q; sed -i 1cstaged a.txt; git add a.txt").ok()
    box.host("echo unstaged >>a.txt" if partly else "true").ok()
    assert quiet(box, "git commit -m a").status == status
    text = (box.project / "a.txt").read_text()
    assert text.startswith("staged" if status else "fixed") and ("unstaged" in text) == partly
    assert len(box.git("stash", "list").splitlines()) == 1


def test_husky_asks_once_and_then_no_more(box, depend_on, package):
    depend_on("husky")
    package(scripts={"prepare": "husky"})
    run = box.start("npm run prepare")
    assert "core.hookspath" in box.approve()["stake"]
    run.wait().ok()
    assert len(box.asked()) == 1 and (box.project / ".husky/_/pre-commit").exists()
    quiet(box, "npm run prepare").ok()
    assert box.run("echo >>.husky/_/pre-commit").status != 0


def test_eslint_drops_its_cache(box, depend_on, package):
    depend_on("eslint")
    box.write("eslint.config.mjs", "export default [{}];\n")
    package()
    box.host("npx eslint --cache .").ok()
    quiet(box, "npx eslint .").ok()
    assert not (box.project / ".eslintcache").exists()


def test_jest_drops_an_obsolete_snapshot(box, depend_on, package):
    depend_on("jest")
    box.write("a.test.js", "test('a', () => expect(1).toMatchSnapshot());\n")
    box.write("package.json", "{}")
    box.host("npx jest").ok()
    box.write("a.test.js", "test('a', () => {});\n")
    package()
    quiet(box, "npx jest -u").ok()
    assert not (box.project / "__snapshots__/a.test.js.snap").exists()


@pytest.mark.parametrize("kind", ["--colocate", "--no-colocate"])
def test_jj(box, kind):
    box.host(("" if kind == "--colocate" else "rm -rf .git; ") + f"jj git init {kind}").ok()
    quiet(box, "set -e; export JJ_USER=a JJ_EMAIL=a@example.com; jj status; jj new; echo 1 >a; "
          "jj commit -m a; jj bookmark create b -r @-; jj new @--; jj undo; jj squash; "
          "jj bookmark delete b; jj log").ok()


@pytest.mark.parametrize("init, later", [
    ("", "git update-index --split-index"), ("", "git config feature.manyFiles true"),
    ("", "git config index.skipHash true"), ("--object-format=sha256", ""),
    ("--ref-format=reftable", ""), ("", "git config extensions.worktreeConfig true"),
    ("", "git sparse-checkout set --sparse-index build"),
])
def test_todays_repositories(box, init, later):
    box.write(".gitignore", "build/\n")
    box.write("build/t.sh", "tracked\n")
    box.host(["sh", "-ec", f"""rm -rf .git; git init -q -b main {init}
        git config user.name a; git config user.email a@example.com
        git add -Af; git commit -qm a; {later or ':'}
        git switch -qc topic; echo b >>notes.txt; git commit -qam b
        echo edited >>build/t.sh; echo output >build/made"""]).ok()
    quiet(box, "rm build/made && git switch -q main && git checkout -q topic").ok()
    assert box.run("rm build/t.sh").status == 1 and len(box.asked()) == 1
    refs = box.git("for-each-ref")
    box.run("git commit -qam c; git branch -d main").ok()
    box.cli("undo", "--git", "--yes").ok()
    assert box.git("for-each-ref") == refs and box.git("diff", "--name-only") == "build/t.sh\n"

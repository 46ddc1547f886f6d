"""The real gh works with the person's login, which stays outside."""

import json

import pytest

from harness import wait_until
from harness.code_host import GH_TOKEN

CREATE = "gh pr create --title 'Mend the login' --body 'Line one' --head topic --base main"
POST = "curl -s --unix-socket $(gh config get http_unix_socket) http://api.github.com"


@pytest.fixture
def api(box, code_host):
    box.git("remote", "add", "origin", "https://github.com/me/app.git")
    return code_host.serve_api()


def after(box, question):
    return wait_until(lambda: [each for each in box.pending() if each["id"] != question["id"]],
                      "it")[0]


def test_list_and_create(box, api):
    run = box.start(f"gh pr list && gh pr list && {CREATE}")
    read = box.approve()
    assert "all that your login can" in read["summary"] and "private" in read["stake"]
    write = after(box, read)
    assert write["summary"] == "Create pull request: Mend the login"
    assert not any(b"mutation" in body for _, _, body in api.requests)
    box.approve(write)
    result = run.wait().ok()
    assert "An older one" in result.out and "me/app/pull/2" in result.out
    assert [row["kind"] for row in box.asked()] == ["request"] * 2


def test_a_delete_asks_once_and_denied_is_not_sent(box, api):
    run = box.start("gh api -X DELETE repos/me/app/git/refs/heads/old")
    question = box.deny()
    assert question["target"] == "DELETE api.github.com/repos/me/app/git/refs/heads/old"
    assert "denied by the user" in run.wait().err and not api.requests and len(box.asked()) == 1


def test_reading_this_repository_covers_its_pages_and_no_more(box, api):
    run = box.start("gh api --paginate repos/me/app/issues --jq .[].number; "
                    "gh api repos/me/app >&2; gh api repos/me/app-secret")
    own = box.approve(None, "--remember", "project")
    assert "read me/app" in own["summary"]
    assert "all that your login can" in box.deny(after(box, own))["summary"]
    assert run.wait().out.startswith("1\n2\n") and len(api.requests) == 3
    box.run("gh api repos/me/app && gh api repos/me/app/pulls").ok()


@pytest.mark.parametrize("body", [
    {"query": "mutation { deleteRef(input: {}) { a } }"},
    {"query": "query A { a } mutation B { deleteRef { a } }", "operationName": "B"},
    {"query": "# query\rmutation{deleteRef{a}}"},
    {"query": '{a(b: "}")} mutation { deleteRef { a } }'},
    {"query": "{ a }", "Query": "mutation { deleteRef { a } }"}, [{"query": "mutation { a }"}],
    '{"query": "{ a }", "query": "mutation { a }"}',
    {"query": '{a(b: """x\\""" """)} mutation { a }'},
], ids=str)
def test_no_mutation_passes_as_a_read(box, api, body):
    box.write("body", body if isinstance(body, str) else json.dumps(body))
    result = box.run(f"{POST}/graphql --data-binary @body", "--rule",
                     "allow request GET api.github.com/**")
    assert "denied" in result.out and not api.requests


@pytest.mark.parametrize("words", ["/graphql -X GET --data-binary @body",
                                   "/graphql -G --data-urlencode 'query=mutation{a}'"])
def test_a_mutation_sent_with_get_is_a_post(box, api, words):
    box.write("body", json.dumps({"query": "mutation { deleteRef { a } }"}))
    result = box.run(f"{POST}{words}", "--rule", "allow request GET api.github.com/**")
    assert "denied" in result.out and not api.requests
    assert [row["target"] for row in box.asked()] == ["POST api.github.com/graphql/unknown"]


def mutate(box, fields):
    box.write("body", json.dumps({"query": f"mutation {{ {fields} }} "
                                           "fragment F on Mutation { deleteRef { a } }"}))
    return f"{POST}/graphql --data-binary @body"


@pytest.mark.parametrize("fields, outcome", [
    ("addStar { ...G } b: addComment { a }", "sent"),
    ("addStar { a } deleteRef { a }", "denied"), ("...F deleteRef { a }", "denied"),
    ("addStar { a } mergeBranch { a }", "asked"), ("...F", "asked"),
    ("addStar { a } ... { deleteRef { a } }", "asked"),
    ("... on Mutation { deleteRef { a } }", "asked"),
    ("addStar { a } " * 8 + "deleteRef { a }", "asked"),
])
def test_each_field_of_a_mutation_is_judged(box, api, fields, outcome):
    box.run(mutate(box, fields), "--rule", """allow request POST api.github.com/graphql
        ask request POST api.github.com/graphql/mergeBranch
        deny request POST api.github.com/graphql/deleteRef""")
    assert (len(api.requests), len(box.asked())) == (outcome == "sent", outcome == "asked")


def test_a_fragment_is_not_passed_off_as_its_neighbour(box, api):
    box.start(mutate(box, "addStar { a } ... { deleteRef { a } }"))
    assert box.deny()["summary"] == "Send a GraphQL request that may change anything"


def test_each_field_of_a_mutation_is_remembered(box, api):
    run = box.start(mutate(box, "addStar { a } addComment { a }"))
    assert box.approve(None, "--remember", "project")["summary"] == "Add star; Add comment"
    run.wait().ok()
    box.run(mutate(box, "addComment { a } addStar { a }")).ok()
    assert len(api.requests) == 2


def test_the_token_is_nowhere_inside_and_goes_nowhere_else(box, api, serve):
    elsewhere = serve("example.com", port=80)
    result = box.run(f"""gh auth token; gh api user; env; grep -rs '' /run ~/.[a-z]*
        {POST.replace("api.github.com", "example.com")}/""", "--rule", "allow request * *").ok()
    stored = b"".join(file.read_bytes() for file in box.state.rglob("*") if file.is_file())
    assert "echo" in result.out and GH_TOKEN.encode() not in result.stdout + stored
    assert "only the API" in result.out and elsewhere.connections == 0


def test_offline_sends_nothing(box, api):
    assert box.run("gh api user", "--offline", "--rule", "allow request * *").status != 0
    assert api.connections == 0


def test_a_token_that_the_person_passes_in_is_used_as_before(box, api):
    options = "--env", f"GH_TOKEN={GH_TOKEN}", "--allow-host", "api.github.com"
    assert box.run("gh api user && gh api -X DELETE user", *options).status != 0
    assert [row["kind"] for row in box.asked()] == ["exec"] and len(api.requests) == 1


def test_each_field_of_a_mutation_is_suggested_and_checked(box, api):
    run = box.start(mutate(box, "addStar { a } addComment { a }"))
    target = box.approve()["target"]
    run.wait().ok()
    rules = box.cli("suggest").ok().out
    assert "/graphql/addStar" in rules and "+" not in rules
    box.write(box.config / "policy", "\n".join(
        f"allow request POST api.github.com/graphql/{name}" for name in ("addStar", "addComment")))
    box.cli("check", "--if", "login", "request", *target.split()).ok()

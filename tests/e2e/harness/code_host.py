"""A code host on loopback: a real sshd, `git http-backend` over TLS with LFS, and an API for gh."""

import base64
import json
import os
import pwd
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Callable, Iterator

from .box import Box
from .servers import PUBLIC, HttpServer
from .tls import secure
from .waiting import wait_until

PASSWORD = "correct-horse-battery-staple"
LFS_TOKEN = "Bearer lfs-token-0123456789abcdef"
GH_TOKEN = "gho_not0a0real0token0123456789"
BASIC = "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    server: Any

    def chunks(self) -> Iterator[bytes]:
        if not self.headers["Transfer-Encoding"]:
            yield self.rfile.read(int(self.headers["Content-Length"] or 0))
            return
        while size := int(self.rfile.readline(), 16):
            yield self.rfile.read(size)
            self.rfile.readline()
        self.rfile.readline()

    def reply(self, status: int, body: Any = b"", **headers: str) -> None:
        if not isinstance(body, bytes):
            body = json.dumps(body).encode()
            headers["Content_Type"] = "application/json"
        self.send_response(status)
        for name, value in (headers | {"Content_Length": str(len(body))}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        self.handle_any()

    do_POST = do_PUT = do_DELETE = do_PATCH = do_GET

    def handle_any(self) -> None:
        raise NotImplementedError

    def log_message(self, format: str, *args: Any) -> None:
        pass


class GitHandler(Handler):
    """The server has `root`, `objects`, and `public`: the services that need no login."""

    def handle_any(self) -> None:
        login = self.headers["Authorization"]
        self.server.requests.append((self.command, self.path, login))
        wanted = (LFS_TOKEN,) if "/object/" in self.path else (BASIC, LFS_TOKEN)
        if login not in wanted and not self.path.endswith(self.server.public):
            b"".join(self.chunks())
            self.reply(401, WWW_Authenticate='Basic realm="git"')
        elif "/info/lfs/" in self.path or "/object/" in self.path:
            self.lfs(b"".join(self.chunks()))
        else:
            self.backend()

    def lfs(self, body: bytes) -> None:
        objects, name = self.server.objects, self.path.rpartition("/")[2]
        if name == "batch":
            batch = json.loads(body)
            self.reply(200, {"objects": [each | {"actions": {batch["operation"]: {
                "href": f"https://{self.server.target}/object/{each['oid']}",
                "header": {"Authorization": LFS_TOKEN}}}} for each in batch["objects"]]})
        elif name == "verify":
            self.reply(200, {"ours": [], "theirs": []})
        else:
            self.reply(200, objects.setdefault(name, body)[:0 if body else None])

    def backend(self) -> None:
        path, _, query = self.path.partition("?")
        env = {"GIT_PROJECT_ROOT": str(self.server.root), "GIT_HTTP_EXPORT_ALL": "1",
               "REMOTE_USER": "me", "PATH_INFO": path, "QUERY_STRING": query, "PATH": os.defpath,
               "REQUEST_METHOD": self.command, "CONTENT_TYPE": self.headers["Content-Type"] or "",
               "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
               "GIT_PROTOCOL": self.headers["Git-Protocol"] or ""}
        with subprocess.Popen(["git", "http-backend"], env=env, stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as git:
            def feed() -> None:
                with git.stdin:
                    git.stdin.writelines(self.chunks())

            (feeder := threading.Thread(target=feed)).start()
            head, _, body = git.stdout.read().partition(b"\r\n\r\n")
            feeder.join()
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.reply(int(headers.pop("Status", "200")[:3]), body, **headers)


class ApiHandler(Handler):
    """As much of GitHub's API as `gh pr list` and `gh pr create` use."""

    def handle_any(self) -> None:
        body = b"".join(self.chunks())
        if self.headers["Authorization"] != f"token {GH_TOKEN}":
            self.reply(401, {"message": "Bad credentials"})
            return
        self.server.requests.append((self.command, self.path, body))
        if self.path == "/graphql":
            self.reply(200, {"data": self.graphql(json.loads(body)["query"])})
        elif self.path.startswith("/repos/me/app/issues"):
            self.reply(200, [{"number": 1}],
                       Link='<https://api.github.com/repositories/7/issues?page=2>; rel="next"')
        else:
            self.reply(200, [{"number": 2, "echo": self.headers["Authorization"]}])

    def graphql(self, query: str) -> Any:
        if "createPullRequest" in query:
            return {"createPullRequest": {"pullRequest": {
                "id": "P", "url": "https://github.com/me/app/pull/2"}}}
        if "pullRequests" in query:
            nodes = [{"number": 1, "title": "An older one", "state": "OPEN", "headRefName": "old"}]
            return {"repository": {"pullRequests": {"nodes": nodes}}}
        repository = {"id": "R", "name": "app", "owner": {"login": "me"},
                      "defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE"}
        return {"repo_000" if "repo_000" in query else "repository": repository}


class CodeHost:
    """Makes me/app.git and me/other.git from the box's project. Each serve_ method makes the first
    the project's origin, and gives the person what they need to reach it."""

    def __init__(self, box: Box, serve: Callable[..., HttpServer]) -> None:
        self.box, self._serve = box, serve
        self.root = box.root / "host"
        self.repository = self.root / "me/app.git"
        for name in "app", "other":
            box.git("clone", "-q", "--bare", ".", self.root / f"me/{name}.git")
        box.git("-C", self.repository, "config", "receive.advertisePushOptions", "true")
        self.configure("user.name", "Test")
        self.configure("user.email", "test@example.com")

    def configure(self, name: str, value: Any) -> None:
        self.box.git("config", "--global", name, value)

    def refs(self) -> dict[str, str]:
        lines = self.box.git("-C", self.repository, "for-each-ref").splitlines()
        return {line.split()[2]: line.split()[0] for line in lines}

    def advance(self, subject: str = "Theirs") -> None:
        self.box.host(f"git update-ref HEAD $(git commit-tree -p HEAD -m {subject} HEAD^{{tree}})",
                      cwd=self.repository).ok()

    def _set_origin(self, url: Any) -> None:
        self.url = str(url)
        self.box.git("remote", "add", "origin", url)
        self.box.git("fetch", "-q")
        self.box.git("branch", "-u", "origin/main")

    def serve_local(self) -> None:
        self._set_origin(self.repository)

    def _start_https(self) -> None:
        self.https = self._serve("git.example.com", handler=GitHandler)
        self.https.root, self.https.objects, self.https.public = self.root, {}, ()
        self.base, certificate = secure(self.box, self.https)
        self.configure("http.sslCAInfo", certificate)

    def serve_https(self) -> None:
        self._start_https()
        self.box.write(self.box.home / ".git-credentials",
                       f"https://me:{PASSWORD}@{self.https.target}\n")
        self.configure("credential.helper", "store")
        self._set_origin(f"{self.base}/me/app.git")

    def make_key(self) -> Path:
        """A key that only an ssh-agent holds. Returns its public half."""
        box, key = self.box, self.box.home / ".ssh/id"
        key.parent.mkdir(exist_ok=True)
        if not key.with_suffix(".pub").exists():
            box.env["SSH_AUTH_SOCK"] = str(box.root / "agent")
            box.spawn(["ssh-agent", "-D", "-a", box.root / "agent"])
            wait_until((box.root / "agent").exists, "the ssh-agent")
            box.host(f"ssh-keygen -qt ed25519 -N '' -f {key} && ssh-add {key} && rm {key}").ok()
        return key.with_suffix(".pub")

    def serve_ssh(self) -> None:
        box, keys = self.box, self.box.root / "sshd"
        self._start_https()
        with socket.create_server((PUBLIC, 0)) as probe:
            self.port = probe.getsockname()[1]
        answer = json.dumps({"href": f"{self.base}/me/app.git/info/lfs",
                             "header": {"Authorization": LFS_TOKEN}})
        box.write(keys / "git-lfs-authenticate", f"#!/bin/sh\necho '{answer}'\n", 0o755)
        self.ssh_log = box.write(keys / "log")
        shell = box.write(keys / "shell", f"""#!/bin/sh
            printf '%s\\n' "$SSH_ORIGINAL_COMMAND$SSH_AUTH_SOCK" >>{self.ssh_log}; cd {self.root}
            PATH={keys}:$PATH exec sh -c "$SSH_ORIGINAL_COMMAND"\n""", 0o755)
        box.host(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", keys / "host"]).ok()
        start_sshd(box, keys, f"""ListenAddress {PUBLIC}:{self.port}\nHostKey {keys}/host
            AuthorizedKeysFile {self.make_key()}\nForceCommand {shell}
            AcceptEnv GIT_PROTOCOL\nSetEnv HOME={keys}""")
        self.known_hosts = box.write(box.home / ".ssh/known_hosts",
                                     f"hub {(keys / 'host.pub').read_text()}")
        config = box.write(box.home / ".ssh/config", f"""Host hub github.com\nHostName {PUBLIC}
            Port {self.port}\nUser {pwd.getpwuid(os.getuid()).pw_name}\nHostKeyAlias hub
            UserKnownHostsFile {self.known_hosts}\nForwardAgent yes\n""")
        # ssh looks for its settings in the account's home, whatever HOME says.
        box.write(box.home / "tools/ssh",
                  f'#!/bin/sh\nexec {shutil.which("ssh")} -F {config} "$@"\n', 0o755)
        box.env["PATH"] = f"{box.home}/tools:{box.env['PATH']}"
        self._set_origin("hub:me/app.git")

    def serve_api(self) -> HttpServer:
        api = self._serve("api.github.com", port=443, handler=ApiHandler)
        bundle = self.box.root / "bundle.pem"
        with bundle.open("a") as file:
            file.write(secure(self.box, api)[1].read_text())
        self.box.env |= {"SSL_CERT_FILE": str(bundle), "GH_NO_UPDATE_NOTIFIER": "1"}
        self.box.write(self.box.home / ".config/gh/hosts.yml",
                       f"github.com:\n    user: me\n    oauth_token: {GH_TOKEN}\n")
        return api


def start_sshd(box: Box, keys: Path, settings: str) -> None:
    config = box.write(keys / "sshd_config", f"""{settings}
        AuthenticationMethods publickey\nPermitUserRC no\nStrictModes no\nPidFile none\n""")
    command = ["/usr/sbin/sshd", "-D", "-e", "-f", config]
    if os.getuid() == 0:  # it wants /run/sshd, and an account that is not locked
        shadow = box.write(keys / "shadow", "root:*:1::::::\n")
        script = ("mount -t tmpfs -o mode=755 none /run && mkdir /run/sshd && "
                  'mount --bind "$0" /etc/shadow && exec "$@"')
        command = ["unshare", "--mount", "sh", "-c", script, shadow, *command]
    box.spawn(command).wait_for("Server listening")

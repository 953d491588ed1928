"""A model hub on loopback: enough of the protocol to push and pull small files."""

import base64
import hashlib
import json
import os
import re
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import unquote, urlsplit

from tests.fresh import printed_by

TOKEN = "hf_dummy_token_for_tests"
WITHOUT_TODKIT = "import sys; sys.modules['todkit'] = None\n"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def answer(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def revisions(self, repo):
        """The files after each commit, by its hash."""
        commits = enumerate(self.server.commits[repo], 1)
        return {hashlib.sha1(f"{repo}{number}".encode()).hexdigest(): files for number, files in commits}

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        path, commits = urlsplit(self.path).path, self.server.commits
        if self.server.refused and self.server.refused in path:
            self.answer({"error": "No write access"}, 403)
        elif path == "/api/repos/create":
            request = json.loads(body)
            repo = f"{request.get('organization') or 'team'}/{request['name']}"
            if repo not in commits and request.get("visibility") == "private":
                self.server.private.add(repo)
            commits.setdefault(repo, [{}])
            self.answer({"url": f"{self.server.url}/{repo}"})
        elif "/preupload/" in path:
            files = json.loads(body)["files"]
            self.answer({"files": [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in files]})
        elif match := re.fullmatch("/api/models/(.+)/commit/.+", path):
            lines = list(map(json.loads, body.splitlines()))
            added, deleted = ([one["value"] for one in lines if one["key"] == key] for key in ("file", "deletedFile"))
            kept = {name: data for name, data in commits[match[1]][-1].items() if {"path": name} not in deleted}
            commits[match[1]].append(kept | {f["path"]: base64.b64decode(f["content"]) for f in added})
            *_, revision = self.revisions(match[1])
            self.answer({"commitUrl": f"{self.server.url}/{match[1]}/commit/{revision}", "commitOid": revision})
        else:
            self.answer({})

    def do_GET(self):
        api, repo, rest = re.fullmatch(r"(/api/models)?/([^/]+/?[^/]*)(.*)", unquote(urlsplit(self.path).path)).groups()
        if repo not in self.server.commits:
            return self.answer({}, 404, X_Error_Code="RepoNotFound")
        revisions = self.revisions(repo)
        revision = next((each for each in revisions if each in rest), list(revisions)[-1])
        files = revisions[revision]
        name = "/".join(rest.split("/")[3:])
        if api and not rest.startswith("/tree/"):
            self.answer({"id": repo, "sha": revision, "siblings": [{"rfilename": file} for file in files]})
        elif api and not name:
            self.answer(
                [{"type": "file", "path": file, "size": len(data), "oid": file} for file, data in files.items()]
            )
        elif name in files:
            self.answer(files[name], ETag=hashlib.sha1(files[name]).hexdigest(), X_Repo_Commit=revision)
        else:
            self.answer({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=revision)

    do_HEAD = do_GET


@contextmanager
def serve():
    """Yield the server. Its `commits` maps each repository to the files that it held after each commit."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commits, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        server.private = set()  # the repositories that were created so
        server.refused = None  # requests to post to a path with this in it are forbidden
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def run_against(server, code, folder):
    """Run Python code in `folder`, with an empty cache and this hub as its only one. Return its last line as JSON."""
    folder.mkdir(exist_ok=True)
    settings = {
        "HF_ENDPOINT": server.url,
        "HF_HOME": str(folder / "cache"),
        "HF_HUB_DISABLE_XET": "1",
        "HF_TOKEN": TOKEN,
    }
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    guard = "import huggingface_hub.constants as c; assert c.ENDPOINT.startswith('http://127.0.0.1:')\n"
    return json.loads(printed_by(guard + code, folder, inherited | settings).splitlines()[-1])

"""As much of the Hub's HTTP interface as publishing and downloading a model use."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

TOKEN = "hf_loopbackOnly"
REPO = r"([^/]+/[^/]+)"


class Hub(ThreadingHTTPServer):
    """`repos[id]` has `private` and `commits`, which maps each hash to that commit's files."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos, self.blobs, self.downloads = {}, {}, []

    def commit(self, repo_id, files):
        commits = self.repos[repo_id]["commits"]
        sha = hashlib.sha1(f"{repo_id}{len(commits)}".encode()).hexdigest()
        commits[sha] = self.revision(repo_id)[1] | files
        return sha

    def revision(self, repo_id, name="main"):
        commits = self.repos[repo_id]["commits"]
        sha = next(reversed(commits), None) if name == "main" else name
        return sha, commits.get(sha, {})


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        path, hub = unquote(urlsplit(self.path).path), self.server
        found = re.fullmatch(rf"(?:/api/models)?/{REPO}(?:/(\w+)/([^/]+)/?(.*))?", path)
        repo_id, verb, revision, name = found.groups() if found else [None] * 4
        if repo_id not in hub.repos or (hub.repos[repo_id]["private"] and not self.has_token):
            return self.reply({}, 404, {"X-Error-Code": "RepoNotFound"})
        sha, files = hub.revision(repo_id, revision or "main")
        if revision not in (None, "main") and not files:
            return self.reply({}, 404, {"X-Error-Code": "RevisionNotFound"})
        oids = {file: hashlib.sha1(content).hexdigest() for file, content in files.items()}
        if verb == "resolve":
            hub.downloads.append(name)
            return self.reply(files[name], headers={"X-Repo-Commit": sha, "ETag": oids[name]})
        if verb == "tree":
            entries = ({"path": f, "size": len(files[f]), "oid": oids[f]} for f in files)
            return self.reply([{"type": "file", **entry} for entry in entries])
        siblings = [{"rfilename": file} for file in files]
        return self.reply({"id": repo_id, "sha": sha, "siblings": siblings})

    do_HEAD = do_GET

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body()
        self.reply({})

    def do_POST(self):
        path, hub, body = urlsplit(self.path).path, self.server, self.body()
        if not self.has_token:
            return self.reply({"error": "Invalid credentials"}, 401)
        if path == "/api/repos/create":
            request = json.loads(body)
            repo_id = f"{request['organization']}/{request['name']}"
            private = request.get("private") or request.get("visibility") == "private"
            hub.repos.setdefault(repo_id, {"private": private, "commits": {}})
            return self.reply({"url": f"{hub.url}/{repo_id}"})
        if "/preupload/" in path:
            names = [file["path"] for file in json.loads(body)["files"]]
            modes = {name: "lfs" if name.endswith(".safetensors") else "regular" for name in names}
            files = [{"path": n, "uploadMode": m, "shouldIgnore": False} for n, m in modes.items()]
            return self.reply({"files": files})
        if path.endswith("/info/lfs/objects/batch"):
            objects = [
                {**blob, "actions": {"upload": {"href": f"{hub.url}/lfs/{blob['oid']}"}}}
                for blob in json.loads(body)["objects"]
            ]
            return self.reply({"objects": objects})
        if found := re.fullmatch(rf"/api/models/{REPO}/commit/main", path):
            changes = [json.loads(line)["value"] for line in body.splitlines()[1:]]
            files = {
                c["path"]: hub.blobs[c["oid"]] if "oid" in c else base64.b64decode(c["content"])
                for c in changes
            }
            sha = hub.commit(found[1], files)
            return self.reply({"commitOid": sha, "commitUrl": f"{hub.url}/{found[1]}/commit/{sha}"})
        return self.reply({}, 200 if path == "/api/validate-yaml" else 404)

    @property
    def has_token(self):
        return self.headers.get("Authorization") == f"Bearer {TOKEN}"

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

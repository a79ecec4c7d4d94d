"""As much of W&B's server as the real client needs, on loopback."""

import gzip
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

VIEWER = {"id": "1", "entity": "me", "username": "me", "name": "me", "email": "", "admin": False}
VIEWER |= {"flags": "{}", "deletedAt": None, "teams": {"edges": []}, "apiKeys": {"edges": []}}


class WandbServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lines = defaultdict(lambda: defaultdict(dict))  # run -> file -> place -> line
        self.views, self.projects = {}, set()  # by (entity, project, name); (entity, project)
        self.is_open = threading.Event()  # While it is not set, every request hangs.
        self.is_open.set()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, *_):
        """The client hangs up on requests that it no longer needs."""

    def history(self, run):
        return [
            json.loads(row) for _, row in sorted(self.lines[run]["wandb-history.jsonl"].items())
        ]

    def answer(self, query, given):
        name, upload = re.search(r"(?:query|mutation)\s*(\w*)", query)[1], f"{self.url}/upload"
        project = {"id": "p", "name": "lrgnn", "entity": {"id": "e", "name": "me"}}
        if name == "UpsertBucket":
            run = given.get("name") or given["id"]
            bucket = {"id": run, "name": run, "project": project, "historyLineCount": 0}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if name == "RunResumeStatus":
            return {"model": project | {"bucket": self._resumed(given["name"])}}
        if name == "CreateRunFiles":
            files = [{"name": file, "uploadUrl": upload} for file in given["files"]]
            return {"createRunFiles": {"runID": "r", "uploadHeaders": [], "files": files}}
        if name == "CreateArtifact":  # One that is there already needs no upload.
            artifact = {"id": "a", "state": "COMMITTED", "artifactSequence": {}}
            return {"createArtifact": {"artifact": artifact}}
        if "upsertModel" in query:
            self.projects.add((given["input"]["entityName"], given["input"]["name"]))
        elif "upsertView" in query:
            self.views[given["entityName"], given["projectName"], given["name"]] = given["spec"]
            view = {"id": "v", "name": given["name"], "updatedAt": None}
            return {"upsertView": {"view": view, "inserted": True}}
        elif "allViews" in query:
            spec = self.views.get((given["entityName"], given["name"], given["viewName"]))
            edges = [{"node": {"id": "v", "displayName": "lrgnn", "spec": spec}}] * bool(spec)
            return {"project": {"allViews": {"edges": edges}}}
        return {"viewer": VIEWER, "serverInfo": {"features": []}, "project": None}

    def _resumed(self, run):
        if not (rows := self.history(run)):
            return None
        counts = {"historyLineCount": len(rows), "logLineCount": 0, "eventsLineCount": 0}
        tails = {"historyTail": json.dumps([json.dumps(rows[-1])]), "eventsTail": "[]"}
        rest = {"summaryMetrics": "{}", "config": "{}", "tags": [], "wandbConfig": '{"t":{}}'}
        return {"id": run, "name": run} | counts | tails | rest


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.is_open.wait()
        body, answer = self.rfile.read(int(self.headers.get("Content-Length", 0))), {}
        body = gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body
        if self.path.endswith("file_stream"):
            for file, part in (json.loads(body).get("files") or {}).items():
                lines = enumerate(part["content"], part["offset"])
                self.server.lines[self.path.split("/")[-2]][file].update(lines)
        elif self.path.endswith("graphql"):
            asked = json.loads(body)
            answer = {"data": self.server.answer(asked["query"], asked.get("variables"))}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content := json.dumps(answer).encode())))
        self.end_headers()
        self.wfile.write(content)

    do_PUT = do_POST

    def log_message(self, *_):
        pass

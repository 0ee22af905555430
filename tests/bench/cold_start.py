"""Starts a function as Lambda would, against a runtime API on loopback, and times its answer."""

import json
import subprocess
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from process import BenchError

# A hint for a lane with no work, so the function reads its table once. The scheduler just ticks.
HINT = {"lane": "bench.idle/tables"}
EVENT = json.dumps({"Records": [{"messageId": "1", "body": json.dumps(HINT)}]}).encode()
PATIENCE_SECONDS = 30


class RuntimeApi(HTTPServer):
    timeout = PATIENCE_SECONDS
    answered_at: float | None = None
    failure: str | None = None

    def handle_timeout(self) -> None:
        raise BenchError("a function did not answer")


class Handler(BaseHTTPRequestHandler):
    server: RuntimeApi

    def do_GET(self) -> None:
        self.send_response(200)
        deadline = int((time.time() + 900) * 1000)
        self.send_header("Lambda-Runtime-Aws-Request-Id", "bench")
        self.send_header("Lambda-Runtime-Deadline-Ms", str(deadline))
        self.send_header("Content-Length", str(len(EVENT)))
        self.end_headers()
        self.wfile.write(EVENT)

    def do_POST(self) -> None:
        self.server.answered_at = time.perf_counter()
        answer = self.rfile.read(int(self.headers["Content-Length"])).decode()
        if not self.path.endswith("/response") or "itemIdentifier" in answer:
            self.server.failure = answer
        self.send_response(202)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


def seconds_to_answer(unpacked: Path, environment: dict[str, str]) -> float:
    with RuntimeApi(("127.0.0.1", 0), Handler) as api:
        environment = environment | {
            "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.server_port}",
            "LD_LIBRARY_PATH": str(unpacked / "lib"),
        }
        start = time.perf_counter()
        with subprocess.Popen(
            unpacked / "bootstrap", env=environment, stdout=subprocess.DEVNULL
        ) as function:
            try:
                while api.answered_at is None:
                    api.handle_request()
            finally:
                function.kill()
        if api.failure is not None:
            raise BenchError(f"{unpacked.name} failed: {api.failure}")
        return api.answered_at - start

"""Runs the official MCP conformance scenarios against `stockflow serve --listen`.

The suite sends no token, and asks for the tools, prompts and resources of its own example server.
A proxy adds the token and puts one of ours in place of each. It changes no answer.

Usage: python scenarios.py PATH_OF_STOCKFLOW PATH_OF_CONFORMANCE
"""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from fnmatch import fnmatch
from http.client import HTTPConnection, IncompleteRead
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TOKEN = "conformance"
# The scenarios of the locked suite that apply. Fewer reports mean that it stopped early.
SCENARIOS = 21
# Scenarios, or single checks after a slash, by the reason that they do not apply.
NOT_APPLICABLE = {
    "no logging capability": ["logging-set-level", "tools-call-with-logging"],
    "no completions capability": ["completion-complete"],
    "no resource subscriptions": ["resources-subscribe", "resources-unsubscribe"],
    "no tasks or skills extension": ["tasks-*", "sep-2640-skills-*"],
    "no tool asks the client for anything": [
        "tools-call-sampling",
        "tools-call-elicitation",
        "elicitation-*",
        "input-required-result-*",
        "server-stateless/sep-2575-server-rejects-undeclared-capability",
        "server-stateless/sep-2575-missing-capability-http-400",
    ],
    "no audio, binary or embedded content, and prompts are text": [
        "tools-call-audio",
        "tools-call-embedded-resource",
        "tools-call-mixed-content",
        "resources-read-binary",
        "prompts-get-embedded-resource",
        "prompts-get-with-image",
    ],
    "no tool takes an argument from a header": ["http-custom-header-server-validation"],
    "it looks for the example server's own schema": ["json-schema-2020-12"],
}


def call(address: str, method: str, **arguments: object) -> Json:
    request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": arguments}
    headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
    with contextlib.closing(HTTPConnection(address)) as server:
        server.request("POST", "/rpc", json.dumps(request), headers)
        result: Json = json.load(server.getresponse())["result"]
    return result


def stand_ins(address: str) -> dict[str, Json]:
    """The parameters to send in place of each name or URI of the example server."""
    workspace = call(address, "create_workspace")["workspace_id"]
    short, long = ({"workspace_id": workspace, "model_id": name} for name in ("short", "long"))
    call(address, "load_source", text="rate = 123", **short)
    call(address, "load_source", text="wave = SMTH3(SIN(TIME), 9)", **long)
    call(address, "set_sim_specs", stop=long_run(address, long), dt=1, **long)

    def named(name: str, **arguments: object) -> Json:
        return {"name": name, "arguments": arguments}

    return {
        "test_simple_text": named("list_templates"),
        "test_reconnection": named("list_templates"),
        "test_image_content": named("render_diagram", image=True, **short),
        "test_error_handling": named("read_model", filepath="absent.stmx"),
        "test_tool_with_progress": named("simulate", **long),
        "test_simple_prompt": named("review-model", filepath="model.stmx"),
        "test_prompt_with_arguments": named("analyse-results", question="testValue1, testValue2"),
        "test://static-text": {"uri": "stella://reference/builtins"},
        "test://template/123/data": {"uri": f"stella://workspaces/{workspace}/models/short"},
    }


def long_run(address: str, model: Json) -> int:
    """Enough steps for a run to report progress several times, in any build on any machine."""
    steps = 100_000
    while True:
        call(address, "set_sim_specs", stop=steps, dt=1, **model)
        start = time.monotonic()
        call(address, "simulate", **model)
        if time.monotonic() - start > 0.5:
            return min(8 * steps, 10**9)
        steps *= 2


def proxy(address: str) -> ThreadingHTTPServer:
    ours = stand_ins(address)

    class Relay(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body, headers = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.headers
            message = json.loads(body or "{}")
            given = message.get("params") or {}
            if own := ours.get(name := given.get("name") or given.get("uri") or ""):
                body = json.dumps(message | {"params": given | own}).encode()
                headers.replace_header("Content-Length", str(len(body)))
                if headers["Mcp-Name"] == name:
                    headers.replace_header("Mcp-Name", own.get("name") or own["uri"])
            headers["Authorization"] = f"Bearer {TOKEN}"
            with contextlib.closing(HTTPConnection(address)) as server:
                server.request(self.command, self.path, body, dict(headers))
                response = server.getresponse()
                self.send_response_only(response.status)
                for key, value in response.getheaders():
                    if key.lower() not in ("transfer-encoding", "connection"):
                        self.send_header(key, value)
                self.end_headers()
                with contextlib.suppress(ConnectionError, IncompleteRead):
                    while part := response.read1():
                        self.wfile.write(part)

        do_GET = do_POST = do_DELETE = relay

    return ThreadingHTTPServer(("127.0.0.1", 0), Relay)


def applies(name: str) -> bool:
    return not any(fnmatch(name, own) for group in NOT_APPLICABLE.values() for own in group)


def judge(results: Path) -> bool:
    scenarios, passed, faults = 0, 0, []
    for report in sorted(results.glob("*/checks.json")):
        scenario = re.sub(r"^server-|-\d{4}-\d\d-\d\dT.*", "", report.parent.name)
        if not applies(scenario):
            continue
        scenarios += 1
        checks = json.loads(report.read_text())
        if not any(check["status"] == "SUCCESS" for check in checks):
            faults.append(f"{scenario}: no check passed")
        for check in checks:
            name = f"{scenario}/{check['id']}"
            passed += check["status"] == "SUCCESS"
            if check["status"] in ("FAILURE", "WARNING") and applies(name):
                faults.append(f"{name}: {check.get('errorMessage') or check['description']}")
    print(*faults, f"{passed} checks of {scenarios} scenarios passed", sep="\n")
    return scenarios >= SCENARIOS and not faults


def main() -> None:
    product, suite = sys.argv[1:]
    with tempfile.TemporaryDirectory() as root:
        server = subprocess.Popen(
            [product, "serve", "--private", "--root", root, "--listen", "127.0.0.1:0"],
            env=os.environ | {"STOCKFLOW_TOKEN": TOKEN, "STOCKFLOW_LOG": "error"},
            stderr=subprocess.PIPE,
            text=True,
        )
        try:
            assert server.stderr
            front = proxy(server.stderr.readline().strip().rsplit("/")[-1])
            threading.Thread(target=front.serve_forever, daemon=True).start()
            url = f"http://127.0.0.1:{front.server_port}/mcp"
            # Its status is a failure whenever a scenario does not apply.
            subprocess.run(
                [suite, "server", "--url", url, "--suite", "all", "--output-dir", root],
                stdout=subprocess.DEVNULL,
                check=False,
            )
        finally:
            server.kill()
            server.wait()
        sys.exit(not judge(Path(root)))


if __name__ == "__main__":
    main()

"""Minimal MCP and LSP clients over a child process's standard streams."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

Json = Any


class Child:
    """JSON-RPC with a child process; subclasses supply the framing."""

    def __init__(self, command: list[str], folder: Path) -> None:
        self.process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.last_id = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()

    def frame(self, body: bytes) -> bytes:
        raise NotImplementedError

    def read_body(self) -> bytes:
        raise NotImplementedError

    def send(self, **message: Json) -> None:
        self.input.write(self.frame(json.dumps({"jsonrpc": "2.0", **message}).encode()))
        self.input.flush()

    def wait_for(self, wanted: Callable[[Json], bool]) -> Json:
        while body := self.read_body():
            message = json.loads(body)
            if wanted(message):
                return message
            if "method" in message and "id" in message:
                self.send(id=message["id"], result=None)
        raise RuntimeError("the server exited")

    def request(self, method: str, **params: Json) -> Json:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        reply = self.wait_for(lambda m: m.get("id") == self.last_id and "method" not in m)
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]


class Mcp(Child):
    def __init__(self, command: list[str], folder: Path) -> None:
        super().__init__(command, folder)
        self.request(
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo={"name": "bench", "version": "1"},
        )
        self.send(method="notifications/initialized")

    def frame(self, body: bytes) -> bytes:
        return body + b"\n"

    def read_body(self) -> bytes:
        return self.output.readline()

    def call(self, tool: str, /, **arguments: Json) -> Json:
        result = self.request("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise RuntimeError(f"{tool}: {result.get('structuredContent') or result}")
        return result["structuredContent"]


class Lsp(Child):
    def __init__(self, command: list[str], folder: Path, workspace: Json = None) -> None:
        super().__init__(command, folder)
        self.request(
            "initialize",
            processId=None,
            rootUri=folder.as_uri(),
            capabilities={"textDocument": {"publishDiagnostics": {}}, "workspace": workspace},
        )
        self.send(method="initialized", params={})

    def frame(self, body: bytes) -> bytes:
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)

    def read_body(self) -> bytes:
        length = 0
        while line := self.output.readline().strip():
            if line.lower().startswith(b"content-length:"):
                length = int(line.split(b":")[1])
        return self.output.read(length)

    def diagnostics(self, uri: str, version: int) -> list[Json]:
        """The diagnostics published for this version of a document."""
        found: list[Json] = self.wait_for(
            lambda m: (
                m.get("method") == "textDocument/publishDiagnostics"
                and m["params"]["uri"] == uri
                and m["params"].get("version") == version
            )
        )["params"]["diagnostics"]
        return found

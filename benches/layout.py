"""Prints the linker script that puts side by side what a start and a call run.

    python3 benches/layout.py target/release > crates/gateway-process/layout.ld

It watches both binaries under callgrind. Needs Linux, valgrind and nm.
"""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

CALLS = 300
# About what the kernel maps around one page that is needed.
BYTES_PER_FAULT = 128 * 1024
HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
RULES = {"agents": {"a": {"allow": {"servers": ["*"]}, "deny": {"tools": {"s": ["drop_*"]}}}}}


def requests() -> Iterator[str]:
    client = {"name": "layout", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    arguments = {"agent_id": "a", "server": "s", "tool": "list_dir", "args": {"path": "."}}
    call = ("tools/call", {"name": "execute_tool", "arguments": arguments})
    steps: list[tuple[str, object]] = [("initialize", hello), ("tools/list", {}), *[call] * CALLS]
    for number, (method, params) in enumerate(steps):
        yield json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params})


def check(answer: str) -> None:
    if json.loads(answer)["result"].get("isError"):
        raise SystemExit(f"a call failed: {answer}")


def over_stdio(gateway: "subprocess.Popen[str]") -> None:
    assert gateway.stdin and gateway.stdout
    for request in requests():
        print(request, file=gateway.stdin, flush=True)
        check(next(line for line in gateway.stdout if "id" in json.loads(line)))


def over_http(gateway: "subprocess.Popen[str]") -> None:
    assert gateway.stderr
    found = (re.match(r"Listening on http://(.+)/mcp", line) for line in gateway.stderr)
    connection = http.client.HTTPConnection(next(filter(None, found))[1])
    headers = dict(HEADERS)
    for request in requests():
        connection.request("POST", "/mcp", request, headers)
        response = connection.getresponse()
        if session := response.getheader("Mcp-Session-Id"):
            headers |= {"Mcp-Session-Id": session, "MCP-Protocol-Version": "2025-06-18"}
        check(response.read().decode())
    connection.close()


def calls_of(binary: Path, prefix: list[str]) -> Counter[str]:
    """How often each function is called in one run."""
    is_http = binary.name == "gateway-http"
    with tempfile.TemporaryDirectory() as folder:
        root = json.dumps({"root": str(Path(__file__).resolve().parent / "tests")})
        server = {"command": str(binary.with_name("agent-mcp-gateway"))}
        servers = {"mcpServers": {"s": server | {"args": ["builtin", "repo", root]}}}
        Path(folder, ".mcp.json").write_text(json.dumps(servers))
        Path(folder, ".mcp-gateway-rules.json").write_text(json.dumps(RULES))
        callgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*prefix, *callgrind, "--callgrind-out-file=profile", binary],
            cwd=folder,
            env={"PATH": os.environ["PATH"], "HOME": folder, "GATEWAY_PORT": "0"},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            text=True,
        ) as gateway:
            try:
                (over_http if is_http else over_stdio)(gateway)
                time.sleep(3)  # What an idle gateway does now and then.
            finally:
                gateway.terminate()
        profile = Path(folder, "profile").read_text()
    calls: Counter[str] = Counter()
    for name, count in re.findall(r"^cfn=([^'\n]+).*\ncalls=(\d+)", profile, re.MULTILINE):
        calls[name] += int(count)
    return calls


def pattern(symbol: str) -> str:
    """The name without what changes from one build to the next."""
    without_hash = re.sub(r"(?<=17h)[0-9a-f]{16}E.*|\.\d+$", "", symbol)
    return re.sub(r"(?<=Cs)[0-9A-Za-z]+_", "*", without_hash) + "*"


def main() -> None:
    binaries = Path(sys.argv[1]).resolve()
    # On one core, the HTTP service takes another scheduler.
    runs = [("agent-mcp-gateway", []), ("gateway-http", []), ("gateway-http", ["taskset", "1"])]
    each_call: set[str] = set()
    once: set[str] = set()
    for name, prefix in runs:
        calls = calls_of(binaries / name, prefix)
        table = subprocess.check_output(["nm", "--print-size", binaries / name], text=True)
        # A pattern takes every instance of a generic function, and those that never run are a cost.
        gain: Counter[str] = Counter()
        for size, symbol in re.findall(r"^\w+ (\w+) [tT] (\S+)$", table, re.MULTILINE):
            gain[pattern(symbol)] += BYTES_PER_FAULT if symbol in calls else -int(size, 16)
        for symbol, count in calls.items():
            if gain[pattern(symbol)] > 0:
                (each_call if count >= CALLS else once).add(pattern(symbol))
    print("/* Generated by benches/layout.py: what each call runs, then what a start does. */")
    print("SECTIONS {\n.text.used : {")
    for group in (each_call, once - each_call):
        print("*(", *(f".text*.{name}" for name in sorted(group)), ")", sep="\n")
    print("}\n} INSERT BEFORE .text;")


if __name__ == "__main__":
    main()

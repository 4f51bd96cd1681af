"""An agent for tests: it speaks the Agent Client Protocol, and runs a script for each prompt.

Unlike a real one it can be made to crash, hang or misbehave. Usage: acp_agent.py SCRIPT OPTIONS
"""

import itertools
import json
import os
import sys
import textwrap
import time
from pathlib import Path

IDS = itertools.count()


def scripted(script, **options):
    """The command line of an agent that runs `script`, with this module's names and `prompt`."""
    return [sys.executable, "-S", __file__, textwrap.dedent(script), json.dumps(options)]


class Fault(Exception):
    """A JSON-RPC error: its code and its message."""


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(kind, /, **fields):
    news = {"sessionId": "s", "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=news)


def say(text):
    update("agent_message_chunk", content={"type": "text", "text": text})


def spent(dollars, **more):
    update("usage_update", used=1, size=9, cost={"amount": dollars, "currency": "USD"}, **more)


def begin(kind, title, **fields):
    id = f"call-{os.urandom(4).hex()}"
    update("tool_call", toolCallId=id, kind=kind, title=title, **fields)
    return id


def request(id, kinds=("allow_always", "allow_once", "reject_once")):
    options = [{"optionId": kind, "name": kind, "kind": kind} for kind in kinds]
    asked = {"sessionId": "s", "toolCall": {"toolCallId": id}, "options": options}
    send(id=next(IDS), method="session/request_permission", params=asked)


def ask(kind, title, then=lambda: None, **fields):
    """Make a call that needs permission, and return whether it got it."""
    request(id := begin(kind, title, **fields))
    answer = json.loads(input()).get("result", {}).get("outcome", {})
    if allowed := answer.get("optionId") == "allow_once":
        then()
    update("tool_call_update", toolCallId=id, status="completed" if allowed else "failed")
    return allowed


def edit(name, text):
    path = Path(name).absolute()
    old = path.read_text() if path.exists() else None
    change = {"type": "diff", "path": str(path), "oldText": old, "newText": text}
    return ask("edit", f"Write {name}", lambda: path.write_text(text), content=[change])


def run(command):
    return ask("execute", "Run it", rawInput={"command": command})


def attempt(action):
    try:
        return action()
    except OSError:
        return "stopped"


def hang():
    time.sleep(600)


def serve(script, options):
    choices = [{"value": name, "name": name} for name in ("small", "large")]
    menu = {"id": "m", "name": "Model", "category": "model", "type": "select", "options": choices}
    names = {"model": "small", "loaded": False}
    for message in map(json.loads, sys.stdin):
        method, given = message.get("method"), message.get("params")
        if method is None or "id" not in message:
            continue
        result = {"sessionId": "s", "configOptions": [menu | {"currentValue": names["model"]}]}
        try:
            if method in options.get("refuses", {}):
                raise Fault(options["refuses"][method], "No")
            if method == "initialize":
                able = {"loadSession": options.get("loads", False)}
                result = {"protocolVersion": options.get("version", 1), "agentCapabilities": able}
            elif method == "session/load":
                say("Replayed history. ")
                names["loaded"] = True
            elif method == "session/set_config_option":
                names["model"] = given["value"]
            elif method == "session/prompt":
                scope = globals() | names | {"prompt": given["prompt"][0]["text"]}
                exec(script, scope)
                result = {"stopReason": scope.get("stop", "end_turn")}
            send(id=message["id"], result=result)
        except Fault as fault:
            send(id=message["id"], error={"code": fault.args[0], "message": fault.args[1]})


if __name__ == "__main__":
    serve(sys.argv[1], json.loads(sys.argv[2]))

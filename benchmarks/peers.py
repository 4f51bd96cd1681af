"""The other contestants of turns.py, each with its own defaults: `python peers.py NAME`."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from contest import API_KEY, MOST_TURNS, check, given, measured

MODEL = "claude-sonnet-5-6"
MAX_TOKENS = 4096

Json = dict[str, Any]
Agent = Callable[[str], Awaitable[str]]  # from a brief to the final answer's streamed text


async def read_file(path: str) -> str:
    """Read a text file.

    Args:
        path: The file, relative to the working directory.
    """
    return Path(path).read_text()


@asynccontextmanager
async def floor(url: str) -> AsyncIterator[Agent]:
    """The least that any client does: aiohttp and json, with no checks, retries or record."""
    import aiohttp

    schema = {"type": "object", "properties": {"path": {"type": "string"}}}
    tool = {"name": "read_file", "description": "Read a text file.", "input_schema": schema}
    request = {"model": MODEL, "max_tokens": MAX_TOKENS, "stream": True, "tools": [tool]}

    async def ask(messages: list[Json]) -> list[Json]:
        blocks: list[tuple[Json, list[str]]] = []
        async with session.post(f"{url}/v1/messages", json=request | {"messages": messages}) as got:
            async for line in got.content:
                if line.startswith(b"data:"):
                    event = json.loads(line[5:])
                    if event["type"] == "content_block_start":
                        blocks.append((event["content_block"], []))
                    elif event["type"] == "content_block_delta":
                        delta = event["delta"]
                        blocks[-1][1].append(delta.get("text") or delta["partial_json"])
        for block, pieces in blocks:
            text = "".join(pieces)
            block.update({"text": text} if block["type"] == "text" else {"input": json.loads(text)})
        return [block for block, _ in blocks]

    async def run(brief: str) -> str:
        messages: list[Json] = [{"role": "user", "content": brief}]
        while (last := (content := await ask(messages))[-1])["type"] == "tool_use":
            text = await read_file(**last["input"])
            result = {"type": "tool_result", "tool_use_id": last["id"], "content": text}
            messages.append({"role": "assistant", "content": content})
            messages.append({"role": "user", "content": [result]})
        return str(last["text"])

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(connector=connector, raise_for_status=True) as session:
        yield run


@asynccontextmanager
async def sdk_runner(url: str) -> AsyncIterator[Agent]:
    from anthropic import AsyncAnthropic, beta_async_tool

    tool = beta_async_tool(read_file)

    async def run(brief: str) -> str:
        pieces: list[str] = []
        async for stream in client.beta.messages.tool_runner(
            model=MODEL,
            max_tokens=MAX_TOKENS,
            tools=[tool],
            messages=[{"role": "user", "content": brief}],
            stream=True,
            thread=False,  # the scripted server keeps no threads
        ):
            pieces = [piece async for piece in stream.text_stream]
        return "".join(pieces)

    async with AsyncAnthropic(api_key=API_KEY, base_url=url, open_telemetry=False) as client:
        yield run


@asynccontextmanager
async def pydantic_agent(url: str) -> AsyncIterator[Agent]:
    import pydantic_ai
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    model = AnthropicModel(MODEL, provider=AnthropicProvider(api_key=API_KEY, base_url=url))
    agent = pydantic_ai.Agent(model, tools=[read_file])
    limits = pydantic_ai.UsageLimits(request_limit=MOST_TURNS)

    async def drain(context: Any, events: Any) -> None:
        async for _ in events:
            pass

    async def run(brief: str) -> str:
        return (await agent.run(brief, event_stream_handler=drain, usage_limits=limits)).output

    yield run


@asynccontextmanager
async def deep_agent(url: str) -> AsyncIterator[Agent]:
    from deepagents import create_deep_agent
    from deepagents.backends import FilesystemBackend
    from langchain.chat_models import init_chat_model

    model = init_chat_model(f"anthropic:{MODEL}", api_key=API_KEY, base_url=url)
    agent = create_deep_agent(model, backend=FilesystemBackend(root_dir=Path.cwd()))

    async def run(brief: str) -> str:
        pieces: list[str] = []
        async for chunk, _ in agent.astream(
            {"messages": [{"role": "user", "content": brief}]},
            {"recursion_limit": 10 * MOST_TURNS},
            stream_mode="messages",
        ):
            if chunk.type == "tool":
                pieces.clear()
            else:
                pieces.append(chunk.text)
        return "".join(pieces)

    yield run


PEERS = {
    "floor": floor,
    "sdk-runner": sdk_runner,
    "pydantic-ai": pydantic_agent,
    "deepagents": deep_agent,
}


async def compete(name: str) -> None:
    url, warm_up, briefs = given()
    async with PEERS[name](url) as run:
        await run(warm_up)
        with measured():
            answers = await asyncio.gather(*map(run, briefs))
    check(answers)


if __name__ == "__main__":
    asyncio.run(compete(sys.argv[1]))

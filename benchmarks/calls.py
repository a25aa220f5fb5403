"""Times calls beside peers that store nothing: python -m benchmarks.calls"""

import asyncio
import random
import sys
import warnings
from functools import partial

import httpx

from benchmarks import contenders, harness, provider
from benchmarks.harness import in_turns, repeated

FORMATS = {
    "openai_compatible": "Chat Completions",
    "openai": "Responses",
    "anthropic": "Messages",
    "gemini": "Gemini",
    "bedrock": "Converse",
    "ollama": "Ollama",
}
TIMES_LESS_ADDED = {"sqlite": 2.5, "postgresql": 2}
TIMES_FASTER_STREAM = {"sqlite": 1.5, "postgresql": 1.5}
WORDS = ["thé", "steep", "oolong", '"first flush"', "80 °C", "leaf", "and", "the", "\n"]


def prose(characters):
    return " ".join(random.Random(characters).choices(WORDS, k=characters))[:characters]


def figures(times):
    return ", ".join(f"{name} {milliseconds:.2f}" for name, milliseconds in times.items()) + " ms"


def added_time(report, server, vendor):
    prompt = prose(400)
    client = httpx.Client(trust_env=False)
    body = {"model": "m", "messages": contenders.said(prompt)}
    racers = contenders.speaking("openai_compatible", server)
    work = {
        "httpx": lambda: client.post(f"{server.url}/chat/completions", json=body).json(),
        **{name: partial(racer.ask, prompt) for name, racer in racers.items()},
    }
    times = in_turns({name: repeated(call) for name, call in work.items()}, repeats=40)
    ratio = (times["LiteLLM"] - times["httpx"]) / (times["aigateway"] - times["httpx"])
    goal = TIMES_LESS_ADDED.get(vendor, 1)
    text = f"{figures(times)}: adds {ratio:.1f}x less than LiteLLM"
    report.line("A call", text, f"{goal}x", ratio >= goal)


def stream(report, server, vendor):
    import openai

    ours = contenders.Gateway()
    sdk = openai.OpenAI(base_url=server.url, api_key="unused")
    create = partial(sdk.chat.completions.create, model="m", messages=contenders.said("Hi"))
    work = {
        "aigateway": lambda: list(ours.gateway.stream(ours.request("Hi"))),
        "OpenAI SDK": lambda: list(create(stream=True)),
    }
    assert all(len(read()) > 500 for read in work.values())
    times = in_turns({name: repeated(read) for name, read in work.items()}, repeats=5)
    compare(report, "A stream of 500 deltas", times, TIMES_FASTER_STREAM.get(vendor, 1))


def compare(report, work, times, goal=2):
    ours, *peers = times.values()
    ratio = min(peers) / ours
    report.line(work, f"{figures(times)}: {ratio:.1f}x", f"{goal}x", ratio >= goal)


def wire_format(report, server, name, loop):
    racers = contenders.speaking(name, server)
    card = contenders.Card.model_validate_json(provider.DATA)
    for work, method, prompt, expected, repeats in [
        ("async call", "aask", prose(400), provider.TEXT, 20),
        ("structured output", "structured", f"STRUCTURED {prose(400)}", card, 20),
        ("5-turn tool loop", "loop", f"LOOP {prose(400)}", provider.TEXT, 4),
        ("100 kB prompt", "ask", prose(100_000), provider.TEXT, 10),
    ]:
        calls = {who: partial(getattr(racer, method), prompt) for who, racer in racers.items()}
        racing = {who: checked(call, expected, loop) for who, call in calls.items()}
        compare(report, f"{FORMATS[name]}: {work}", in_turns(racing, repeats=repeats, rounds=7))


def checked(call, expected, loop):
    """A contender that fails unless it gets the right answer."""

    async def awaiting(repeats):
        for _ in range(repeats):
            assert await call() == expected

    def contender(repeats):
        if asyncio.iscoroutinefunction(call.func):
            return loop.run_until_complete(awaiting(repeats))
        for _ in range(repeats):
            assert call() == expected
        return None

    return contender


def main():
    report = harness.Report()
    # LiteLLM causes one per Ollama tool call, and should not be timed printing them.
    warnings.filterwarnings("ignore", "Pydantic serializer warnings")
    with harness.site() as db, provider.running() as server, asyncio.Runner() as runner:
        # One loop for all, since Pydantic AI's sync calls use the thread's.
        loop = runner.get_loop()
        harness.route(server.url)
        added_time(report, server, db.vendor)
        stream(report, server, db.vendor)
        for name in FORMATS:
            harness.route(server.root if name == "ollama" else server.url, name)
            wire_format(report, server, name, loop)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())

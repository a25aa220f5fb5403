"""A provider that misbehaves at random, and keeps its own record of what it would bill."""

import asyncio
import json
import random
import re
import socket
import struct
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from benchmarks.harness import INPUT_PRICE, OUTPUT_PRICE
from benchmarks.soak.shop import MOST_OUTSIDE, TIMEOUTS

# In a thousand requests.
BEHAVIOURS = {
    "answer": 750,
    "delay": 40,
    "drip": 30,
    "429": 25,
    "5xx": 25,
    "reset": 25,
    "cut": 30,
    "504 or 524": 15,
    "drop": 5,
    "error in a 200": 20,
    "garbage": 20,
    "not http": 10,
    "late reset": 2,
    "stall": 2,
    "endless drip": 1,
}
# In a hundred queries to the outside service.
SERVICE_BEHAVIOURS = {"query": 85, "refused query": 5, "lost query": 10}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "No.", "code": 503}}
TOKEN = "tea "
TOKENS_PER_DELTA = 8


@dataclass
class Receipt:
    """One request. `whole` once a good answer has been sent to its end."""

    behaviour: str
    input_tokens: int = 0
    output_tokens: int = 0
    whole: bool = False

    @property
    def bill(self):
        return (self.input_tokens * INPUT_PRICE + self.output_tokens * OUTPUT_PRICE) / 1_000_000


def sse(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


def in_chat(read, written):
    """A whole answer; and a stream's start, its event for a text, and its end."""
    usage = {"prompt_tokens": read, "completion_tokens": written}
    end = {"delta": {}, "finish_reason": "stop"}
    return (
        {"choices": [{"message": {"content": TOKEN * written}, **end}], "usage": usage},
        sse({"choices": [{"delta": {"role": "assistant"}}]}),
        lambda text: sse({"choices": [{"delta": {"content": text}}]}),
        sse({"choices": [end]}, {"choices": [], "usage": usage}) + "data: [DONE]\n\n",
    )


def in_messages(read, written):
    usage = {"input_tokens": read, "output_tokens": written}
    end = {"stop_reason": "end_turn"}
    return (
        {"content": [{"type": "text", "text": TOKEN * written}], "usage": usage, **end},
        sse(
            {"type": "message_start", "message": {"usage": {**usage, "output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
        ),
        lambda text: sse(
            {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"type": "text_delta", "text": text},
            }
        ),
        sse({"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}),
    )


def pieces_of(spell, stream, read, written):
    """The body, as (text, the tokens that the model has written by then)."""
    whole, start, delta, end = spell(read, written)
    if not stream:
        body = json.dumps(whole)
        return [(body[at : at + 64], written) for at in range(0, len(body), 64)]
    pieces = [(start, 0)]
    for done in range(0, written, TOKENS_PER_DELTA):
        more = min(TOKENS_PER_DELTA, written - done)
        pieces.append((delta(TOKEN * more), done + more))
    return [*pieces, (end, written)]


def head(status, *headers):
    return "\r\n".join([f"HTTP/1.1 {status} X", "transfer-encoding: chunked", *headers, "", ""])


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


class Provider:
    """Serves from a thread. `receipts` are by the call's name, which its prompt gives."""

    def __init__(self, seed):
        self.seed = seed
        self.receipts = defaultdict(list)
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/v1"
        threading.Thread(target=lambda: asyncio.run(self.serve()), daemon=True).start()

    async def serve(self):
        await (await asyncio.start_server(self.converse, sock=self.listener)).serve_forever()

    async def converse(self, reader, writer):
        wire = writer.get_extra_info("socket")
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with suppress(asyncio.IncompleteReadError, OSError):
            for number in count():
                headers = await reader.readuntil(b"\r\n\r\n")
                length = int(re.search(rb"(?i)content-length: (\d+)", headers)[1])
                body = await reader.readexactly(length)
                if headers.startswith(b"POST /v1/search"):
                    stays_open = self.answer_query(body, writer)
                else:
                    spell = in_messages if headers.startswith(b"POST /v1/messages") else in_chat
                    stays_open = await self.reply(spell, body, reader, writer, is_new=not number)
                if not stays_open:
                    # Closing without lingering sends a reset.
                    wire.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                    break
        writer.close()

    def receive(self, body, behaviours):
        """Note a request. Returns its receipt, and the dice that decide the rest of it."""
        name = re.search(rb"call-\w+", body)[0].decode()
        dice = random.Random(f"{self.seed} {name} {len(self.receipts[name])}")
        (behaviour,) = dice.choices(list(behaviours), behaviours.values())
        receipt = Receipt(behaviour)
        self.receipts[name].append(receipt)
        return receipt, dice

    def answer_query(self, body, writer):
        """As the outside service, which answers with its price."""
        receipt, dice = self.receive(body, SERVICE_BEHAVIOURS)
        if receipt.behaviour == "refused query":
            writer.write(head(503).encode() + chunk(b""))
            return True
        receipt.output_tokens = dice.randint(1, int(MOST_OUTSIDE * 1_000_000 / OUTPUT_PRICE))
        if receipt.behaviour == "lost query":
            return False
        writer.write(head(200).encode() + chunk(f"{receipt.bill:.8f}".encode()) + chunk(b""))
        return True

    async def reply(self, spell, body, reader, writer, *, is_new):
        """Returns whether the connection may stay open. `is_new` if it has had no request yet."""
        receipt, dice = self.receive(body, BEHAVIOURS)
        request = json.loads(body)
        # No client can tell a prompt drop of a kept-alive connection from one closed beforehand.
        if receipt.behaviour == "drop" and not is_new:
            receipt.behaviour = "late reset"
        behaviour = receipt.behaviour
        if behaviour == "reset":
            return False
        if behaviour == "error in a 200":
            error = sse(OVERLOADED) if request.get("stream") else json.dumps(OVERLOADED)
            writer.write(head(200).encode() + chunk(error.encode()) + chunk(b""))
            return True
        if behaviour in ("429", "5xx"):
            status = 429 if behaviour == "429" else dice.choice([500, 502, 503, 529])
            error = chunk(dice.choice([b'{"error": {"message": "No."}}', b"<h1>No.</h1>"]))
            wait = dice.choice([0, 0, 0, 3600])
            writer.write(head(status, f"retry-after: {wait}").encode() + error + chunk(b""))
            return True

        # From here on the model has run, and is paid for whether or not its answer arrives.
        receipt.input_tokens = len(body) // 4
        written = dice.randint(1, request["max_tokens"])
        pieces = pieces_of(spell, request.get("stream"), receipt.input_tokens, written)
        receipt.output_tokens = pieces[0][1]
        match behaviour:
            case "delay":
                await asyncio.sleep(dice.uniform(0, 0.2))
            case "late reset" | "stall":
                await asyncio.sleep(TIMEOUTS["DEADLINE"] + 1 if behaviour == "stall" else 1.2)
                return False
            case "drop":
                return False
            case "504 or 524":
                receipt.output_tokens = written
                writer.write(head(dice.choice([504, 524])).encode() + chunk(b""))
                return True
            case "not http":
                writer.write(b"\0" + dice.randbytes(200) + b"\r\n\r\n")
                return True
            case "garbage":
                writer.write(head(200).encode() + chunk(dice.randbytes(200)) + chunk(b""))
                return True
            case "cut" | "endless drip":
                pieces = pieces[: dice.randrange(1, len(pieces))]
        unsent = head(200).encode()
        for text, receipt.output_tokens in pieces:
            unsent += chunk(text.encode())
            if behaviour in ("drip", "cut", "endless drip"):
                writer.write(unsent)
                unsent = b""
                await asyncio.sleep(dice.uniform(0, 0.01))
                if reader.at_eof() or writer.is_closing():
                    if spell is in_chat:  # As Mistral does, it writes on for nobody.
                        receipt.output_tokens = written
                    return False
        while behaviour == "endless drip" and not (reader.at_eof() or writer.is_closing()):
            writer.write(chunk(b"\n"))
            await asyncio.sleep(0.3)
        if behaviour == "endless drip" or (behaviour == "cut" and dice.random() < 0.5):
            return False
        writer.write(unsent + chunk(b""))
        receipt.whole = behaviour != "cut"
        return True

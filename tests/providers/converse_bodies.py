"""What Bedrock sends: Converse's whole answers, and the binary frames of its streams."""

import json
import struct
from binascii import crc32

USAGE = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}


def whole(*content, stop="end_turn", usage=USAGE, **more):
    message = {"role": "assistant", "content": list(content or [{"text": "Green tea."}])}
    return {"output": {"message": message}, "stopReason": stop, "usage": usage, **more}


def frame(name, payload, kind="event"):
    headers = b""
    for key, value in ((":message-type", kind), (f":{kind}-type", name)):
        headers += bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value))
        headers += value.encode()
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    prelude = struct.pack(">II", len(headers) + len(body) + 16, len(headers))
    message = prelude + struct.pack(">I", crc32(prelude)) + headers + body
    return message + struct.pack(">I", crc32(message))


def delta(index=0, **fields):
    return "contentBlockDelta", {"contentBlockIndex": index, "delta": fields}


def call(index, id, *pieces, **more):
    start = {"toolUse": {"toolUseId": id, "name": "stock", **more}}
    return [
        ("contentBlockStart", {"contentBlockIndex": index, "start": start}),
        *(delta(index, toolUse={"input": piece}) for piece in pieces),
    ]


def ending(stop="end_turn", **metadata):
    return [("messageStop", {"stopReason": stop}), ("metadata", {"usage": USAGE, **metadata})]


def frames(*events):
    return b"".join(frame(*event) for event in events)

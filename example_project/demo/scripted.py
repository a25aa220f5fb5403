"""A provider with no model behind it. It speaks Chat Completions, so calls take the usual path.

`script.py` chooses what it says. It counts a word as a token.
"""

import json
import re
import time
from collections.abc import Iterator
from typing import Any
from uuid import uuid4

from django.http import HttpRequest, HttpResponseBase, JsonResponse, StreamingHttpResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_GET, require_POST

from example_project.demo import script

MODEL = "scripted"
SECONDS_PER_WORD = 0.03


@csrf_exempt
@require_POST
def completions(request: HttpRequest) -> HttpResponseBase:
    try:
        body = json.loads(request.body)
        deltas, finish_reason = written(script.reply(body), body.get("max_tokens"))
        read = sum(len(script.text_of(message).split()) for message in body["messages"])
    except (AttributeError, LookupError, TypeError, ValueError):
        error = {"message": "The script knows only the example shop's requests, in plain text."}
        return JsonResponse({"error": error}, status=400)
    usage = {"prompt_tokens": read, "completion_tokens": len(deltas)}
    head = {"id": f"scripted-{uuid4().hex}", "model": MODEL}
    ending = {"finish_reason": finish_reason}
    if body.get("stream"):
        chunks = [{**head, "choices": [{"delta": delta}]} for delta in deltas]
        chunks.append({**head, "choices": [{"delta": {}, **ending}], "usage": usage})
        return StreamingHttpResponse(events(chunks), "text/event-stream")
    text = "".join(delta.get("content", "") for delta in deltas)
    message = {**deltas[0], "role": "assistant", "content": text}
    return JsonResponse({**head, "choices": [{"message": message, **ending}], "usage": usage})


def written(reply: str | list[script.Call], limit: int | None) -> tuple[list[dict[str, Any]], str]:
    """The deltas, and why they end."""
    if isinstance(reply, list):
        calls = [
            {
                "index": index,
                "id": uuid4().hex[:9],
                "type": "function",
                "function": {"name": call.name, "arguments": json.dumps(call.arguments)},
            }
            for index, call in enumerate(reply)
        ]
        return [{"tool_calls": calls}], "tool_calls"
    whole = [{"content": word} for word in re.findall(r"\S+\s*", reply)]
    return whole[:limit], "stop" if whole[:limit] == whole else "length"


def events(chunks: list[dict[str, Any]]) -> Iterator[str]:
    for chunk in chunks:
        time.sleep(SECONDS_PER_WORD)
        yield f"data: {json.dumps(chunk)}\n\n"
    yield "data: [DONE]\n\n"


@require_GET
def models(request: HttpRequest) -> JsonResponse:
    return JsonResponse({"data": [{"id": MODEL}]})


urlpatterns = [path("chat/completions", completions), path("models", models)]

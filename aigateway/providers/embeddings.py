"""Texts to vectors, in OpenAI's format or in Ollama's."""

import base64
import math
import struct
from collections.abc import Iterable, Iterator, Sequence

from aigateway.exceptions import InvalidAiArgumentError
from aigateway.providers import wire
from aigateway.providers.base import Endpoint, Json, WireRequest
from aigateway.providers.formats import ollama
from aigateway.providers.vendors import VENDORS, vendor_at
from aigateway.values import AiProvider

# What a server adds to each text, to mark its start and its end.
MARKER_TOKENS = 2


def most_tokens(text: str) -> int:
    """A token is at least one byte."""
    return len(text.encode(errors="replace")) + MARKER_TOKENS


def batches(provider: AiProvider, texts: Iterable[str]) -> Iterator[list[str]]:
    """Cut `texts`, in order, into requests that the provider takes. A long text goes alone."""
    vendor = VENDORS[provider]
    batch: list[str] = []
    total = 0
    for text in texts:
        tokens = most_tokens(text)
        if batch and (len(batch) == vendor.batch_texts or total + tokens > vendor.batch_tokens):
            yield batch
            batch, total = [], 0
        batch.append(text)
        total += tokens
    if batch:
        yield batch


def build(
    endpoint: Endpoint, model_name: str, texts: Sequence[str], dimensions: int | None = None
) -> WireRequest:
    vendor = vendor_at(endpoint.provider, endpoint.base_url)
    if vendor.wire_format == "messages":
        raise InvalidAiArgumentError(
            "Anthropic makes no embeddings. Give the usage a model of another provider.",
            field="provider",
        )
    body: Json = {"model": model_name, "input": list(texts)}
    if dimensions:
        body[vendor.dimensions_field] = dimensions
    if vendor.packs_vectors:
        # A third of the bytes, and no digits to parse.
        body["encoding_format"] = "base64"
    if vendor.wire_format == "ollama":
        # Otherwise the vector of a long text would stand for its beginning alone.
        return wire.post(ollama.native(endpoint), "/api/embed", {**body, "truncate": False})
    return wire.post(endpoint, "/embeddings", body)


def parse(provider: AiProvider, body: bytes, count: int) -> tuple[list[list[float]], int | None]:
    """The vectors of `count` texts, in their order, and the input tokens if reported."""
    with wire.expecting_shape():
        answer = wire.decode(body)
        if VENDORS[provider].wire_format == "ollama":
            rows, tokens = answer["embeddings"], answer.get("prompt_eval_count")
        else:
            rows, tokens = in_order(answer["data"]), wire.dig(answer, "usage", "prompt_tokens")
        vectors = [vector_of(row) for row in wire.typed(list, rows)]
        if len(vectors) != count or len(set(map(len, vectors))) > 1:
            raise wire.malformed()
    return vectors, wire.count(tokens)


def in_order(entries: list[Json]) -> list[object]:
    # Gemini leaves out an index of zero.
    rows = {entry.get("index", place): entry["embedding"] for place, entry in enumerate(entries)}
    return [rows[place] for place in range(len(entries))]


def vector_of(row: object) -> list[float]:
    if isinstance(row, str):
        packed = base64.b64decode(row, validate=True)
        if len(packed) % 4:
            raise wire.malformed()
        vector = list(struct.unpack(f"<{len(packed) // 4}f", packed))
    elif set(map(type, numbers := wire.typed(list, row))) <= {float, int}:
        vector = list(map(float, numbers))
    else:
        raise wire.malformed()
    # One number that is not finite spoils the sum.
    if not vector or not math.isfinite(sum(vector)):
        raise wire.malformed()
    return vector

"""Cuts texts into requests for their vectors, and checks the vectors that come back."""

import base64
import math
import struct
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from aigateway.providers import wire
from aigateway.providers.base import Adapter

# What a server adds to each text, to mark its start and its end.
MARKER_TOKENS = 2


class Embedded(NamedTuple):
    """The vectors in the order of their texts. The rest is None unless the provider reports it."""

    vectors: list[list[float]]
    tokens: int | None
    dollars: Decimal | None


def most_tokens(text: str) -> int:
    """A token is at least one byte."""
    return len(text.encode(errors="replace")) + MARKER_TOKENS


def batches(adapter: Adapter, texts: Iterable[str]) -> Iterator[list[str]]:
    """Cut `texts`, in order, into requests that the provider takes. A long text goes alone."""
    batch: list[str] = []
    total = 0
    for text in texts:
        tokens = most_tokens(text)
        if batch and (len(batch) == adapter.batch_texts or total + tokens > adapter.batch_tokens):
            yield batch
            batch = []
            total = 0
        batch.append(text)
        total += tokens
    if batch:
        yield batch


def read(adapter: Adapter, body: bytes, count: int) -> Embedded:
    """The answer to a request for `count` texts."""
    with wire.expecting_shape():
        decoded = wire.decode(body)
        rows, tokens = adapter.read_embeddings(decoded)
        vectors = [vector_of(row) for row in wire.typed(list, rows)]
        if len(vectors) != count or len(set(map(len, vectors))) > 1:
            raise wire.malformed()
        return Embedded(vectors, wire.count(tokens), adapter.read_embeddings_cost(decoded))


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

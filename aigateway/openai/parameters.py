"""Sorts a request's parameters into those that are read, ignored and refused.

A hint may be ignored, since the answer is right without it. Anything else that cannot be honoured
is refused, or the client would take a different answer for the one that it asked for.
"""

from collections.abc import Collection

from aigateway.openai.errors import ApiError, unsupported
from aigateway.openai.fields import Fields

READ_EVERYWHERE = frozenset({"model", "user", "safety_identifier"})
HINTS = frozenset(
    {"frequency_penalty", "presence_penalty", "seed", "top_p", "verbosity", "prediction"}
    | {"prompt_cache_key", "prompt_cache_options", "prompt_cache_retention", "service_tier"}
    | {"include", "max_tool_calls", "metadata", "truncation"}
)

STATELESS = "The gateway keeps no conversation: send all of it each time, with store set to false."
NO_PROBABILITIES = "Token probabilities are not given."
ONLY_TEXT = "Answers are text."
ONLY_FUNCTIONS = "Only tools of the type 'function' can be used."
# What to do instead, and the value that asks for nothing where that is not false or empty.
REFUSED: dict[str, tuple[str, object]] = {
    "n": ("Make one request for each answer.", 1),
    "store": (STATELESS, None),
    "previous_response_id": (STATELESS, None),
    "conversation": (STATELESS, None),
    "background": (STATELESS, None),
    "context_management": (STATELESS, None),
    "prompt": ("Send the prompt's text.", None),
    "logprobs": (NO_PROBABILITIES, None),
    "top_logprobs": (NO_PROBABILITIES, None),
    "logit_bias": ("Token ids differ from model to model.", None),
    "audio": (ONLY_TEXT, None),
    "modalities": (ONLY_TEXT, ["text"]),
    "functions": ("Use 'tools'.", None),
    "function_call": ("Use 'tool_choice'.", None),
    "moderation": ("Turn on the usage's moderation check.", None),
    "web_search_options": (ONLY_FUNCTIONS, None),
}


def check(body: Fields, read: Collection[str]) -> None:
    """Refuse whatever is neither among the parameters that are `read`, nor a hint."""
    for name, value in body.values.items():
        if value is None or name in read or name in READ_EVERYWHERE or name in HINTS:
            continue
        if name not in REFUSED:
            raise ApiError(f"Unknown parameter: {name!r:.80}.", 400, "unknown_parameter", name[:80])
        advice, harmless = REFUSED[name]
        # An empty object is enough to turn the search on.
        if (value and value != harmless) or name == "web_search_options":
            raise unsupported(name, advice)

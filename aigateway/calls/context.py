"""Fits a call into the model's context, which holds the prompt and the answer together.

Servers refuse a request whose prompt and output cap add up to more than that. No tokenizer is at
hand, so tokens are estimated, a little above what the usual tokenizers count.
"""

import json
import string
from collections.abc import Iterable
from dataclasses import replace

from aigateway.calls import file_tokens
from aigateway.providers.base import Prompt
from aigateway.values import AiMessage, AiOutputSchema, AiRequest, AiRole, AiToolDefinition
from aigateway.values.money import divide_up

LETTERS = (string.ascii_letters + " ").encode()
LETTERS_PER_TOKEN = 3
NOT_ASCII = bytes(range(128, 256))
# One and a half tokens for a Japanese character, and one for a Greek or Cyrillic letter.
NOT_ASCII_BYTES_PER_TOKEN = 2
# What the model's template adds to the prompt, and to each message.
TEMPLATE_TOKENS = 100
MESSAGE_TOKENS = 10
# What the gateway adds to a chat: its notices, and the delimiters around a message.
NOTICE_TOKENS = 300
DELIMITER_TOKENS = 30


def tokens_in(text: str) -> int:
    """Digits and punctuation count as a token each, as they do with many models."""
    data = text.encode(errors="replace")
    ascii_only = data.translate(None, NOT_ASCII)
    signs = len(ascii_only.translate(None, LETTERS))
    letters = divide_up(len(ascii_only) - signs, LETTERS_PER_TOKEN)
    return signs + letters + divide_up(len(data) - len(ascii_only), NOT_ASCII_BYTES_PER_TOKEN)


def tokens_of_data(value: object) -> int:
    # JSON's quotes and separators mostly merge with their neighbours.
    return tokens_in(json.dumps(value, ensure_ascii=False, default=str).replace('"', ""))


def tokens_of_message(message: AiMessage) -> int:
    calls = sum(tokens_of_data([call.name, call.arguments]) for call in message.tool_calls)
    files = file_tokens.of_messages([message], model="").likely
    return MESSAGE_TOKENS + tokens_in(message.text) + calls + files


def tokens_of_preamble(
    system: str | None, tools: Iterable[AiToolDefinition], schema: AiOutputSchema | None
) -> int:
    described = [[tool.name, tool.description, tool.input_schema] for tool in tools]
    data = tokens_of_data([described, schema and schema.schema])
    return TEMPLATE_TOKENS + tokens_in(system or "") + data


def fitted_output_cap(prompt: Prompt, context_size: int) -> int:
    """The prompt's cap, lowered to the room that the prompt leaves."""
    used = tokens_of_preamble(prompt.system, prompt.tools, prompt.output_schema)
    used += sum(map(tokens_of_message, prompt.messages))
    # The estimate runs high, so a prompt that seems to fill the context may well fit. It gets
    # room for a useful answer, and the provider has the last word.
    room = max(context_size - used, context_size // 16, 1)
    return min(prompt.max_output_tokens, room)


def without_old_exchanges(request: AiRequest, context_size: int, output_cap: int) -> AiRequest:
    """Drop a chat's oldest exchanges, each of them whole, until the rest leaves room to answer.

    The last question, and the tool calls and results that follow it, always stay.
    """
    messages = request.messages
    questions = [place for place, message in enumerate(messages) if message.role == AiRole.USER]
    if len(questions) < 2:
        return request
    room = context_size - min(output_cap, context_size // 4) - NOTICE_TOKENS
    room -= tokens_of_preamble(request.system, request.tools, request.output_schema)
    room -= sum(tokens_in(each.text) + DELIMITER_TOKENS for each in request.untrusted_contents)
    kept_from = len(messages)
    for start in reversed([0, *questions[1:]]):
        exchange = messages[start:kept_from]
        room -= sum(tokens_of_message(message) + DELIMITER_TOKENS for message in exchange)
        if room < 0 and start != questions[-1]:
            return replace(request, messages=messages[kept_from:])
        kept_from = start
    return request

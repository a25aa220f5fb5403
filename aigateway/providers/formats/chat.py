"""Requests in Chat Completions, the format of most vendors and self-hosted servers."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

from aigateway.providers import wire
from aigateway.providers.base import (
    Endpoint,
    Json,
    ModelProfile,
    Prompt,
    Reader,
    WireRequest,
)
from aigateway.providers.description import host_of
from aigateway.providers.formats import building, schemas
from aigateway.providers.formats.chat_reader import ChatReader
from aigateway.providers.formats.openai_endpoints import OpenAiEndpoints
from aigateway.values import AiMessage, AiRole

CALL_ID = re.compile(r"[!-~]{1,40}")
MISTRAL_CALL_ID = re.compile(r"[A-Za-z0-9]{9}")
# Mistral's models bring their rules along to whoever hosts them.
MISTRAL_MODEL = re.compile(r"(mi|mini|magi|code|dev)stral|[mp]ixtral", re.IGNORECASE)
# Gemini and DeepSeek refuse a tool call that comes back without the reasoning that led to it.
GEMINI_HOST = re.compile(r"(generativelanguage|aiplatform)[a-z.]*\.googleapis\.com$")
GEMINI_MODEL = re.compile(r"gemini", re.IGNORECASE)
# Google documents this value for the calls that its model did not make.
GEMINI_STAND_IN = {"google": {"thought_signature": "skip_thought_signature_validator"}}
DEEPSEEK_HOST = "api.deepseek.com"
# Not the R1 models, which other hosts serve, and some of those refuse the field.
DEEPSEEK_MODEL = re.compile(r"deepseek-(chat|reasoner|flash|pro|v[0-9])", re.IGNORECASE)


class ChatAdapter(OpenAiEndpoints):
    """Chat Completions. The attributes say how a provider's differ from OpenAI's."""

    allowed_options: Collection[str] | None = frozenset(
        {"temperature", "top_p", "seed", "stop", "frequency_penalty", "presence_penalty"}
        | {"reasoning_effort", "tool_choice", "parallel_tool_calls"}
    )
    unsigned_state = frozenset({"reasoning_content"})

    output_cap_field = "max_tokens"
    takes_stream_options = True
    stores_answers = False
    # Whether the model reads `response_format`. vLLM and llama.cpp only constrain it with that.
    shows_schema = False
    # Call ids of nine letters and digits, and no user's turn straight after a tool result.
    mistral_rules = False

    def build(self, endpoint: Endpoint, model: ModelProfile, prompt: Prompt) -> WireRequest:
        mistral_rules = self.mistral_rules or bool(MISTRAL_MODEL.search(model.name))
        tools = [building.function_tool(tool) for tool in prompt.tools]
        if prompt.output_schema and (prompt.json_mode or not self.shows_schema):
            system = schemas.described_in(prompt.system, prompt.output_schema)
            prompt = replace(prompt, system=system)
        turns = conversation(prompt, mistral_rules=mistral_rules)
        add_stand_ins(turns, host_of(endpoint.base_url), model.name)
        body = {
            "model": model.name,
            "messages": turns,
            self.output_cap_field: prompt.max_output_tokens,
            "stream": prompt.stream,
            **building.tool_fields(prompt, tools, no_calls="none"),
        }
        if prompt.stream and self.takes_stream_options:
            body["stream_options"] = {"include_usage": True}
        if self.stores_answers:
            body["store"] = False
        if prompt.json_mode:
            body["response_format"] = {"type": "json_object"}
        elif prompt.output_schema:
            schema = schemas.for_openai(prompt.output_schema)
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        effort = building.least_effort(model)
        if effort and not prompt.options.keys() & {"reasoning_effort", "reasoning", "prompt_mode"}:
            body["reasoning_effort"] = effort
        return self.post(endpoint, "/chat/completions", building.merged(prompt.options, body))

    def reader(self, headers: Mapping[str, str], *, stream: bool) -> Reader:
        return ChatReader(headers, stream=stream)


def conversation(prompt: Prompt, *, mistral_rules: bool) -> list[Json]:
    ids = building.CallIds(MISTRAL_CALL_ID if mistral_rules else CALL_ID)
    turns: list[Json] = [{"role": "system", "content": prompt.system}] if prompt.system else []
    for message in prompt.messages:
        if message.role == AiRole.USER:
            if mistral_rules and turns and turns[-1]["role"] == "tool":
                # Mistral refuses a user's turn straight after a tool result.
                turns.append({"role": "assistant", "content": "OK"})
            turns.append({"role": "user", "content": user_content(message)})
        elif message.role == AiRole.TOOL:
            call_id = ids.for_result(message)
            turns.append({"role": "tool", "tool_call_id": call_id, "content": message.text})
        elif not building.says_nothing(message):
            turns.append(assistant_turn(message, ids))
    return turns


def add_stand_ins(turns: list[Json], host: str, model: str) -> None:
    """Give the tool calls that lack their reasoning what the model takes in its place."""
    for turn in turns:
        if "tool_calls" not in turn or "reasoning_details" in turn:
            continue
        if GEMINI_HOST.search(host) or GEMINI_MODEL.search(model):
            # Gemini signs only the first of a turn's calls.
            turn["tool_calls"][0].setdefault("extra_content", GEMINI_STAND_IN)
        elif host == DEEPSEEK_HOST or DEEPSEEK_MODEL.search(model):
            turn.setdefault("reasoning_content", " ")


def text_parts(message: AiMessage) -> list[Json]:
    return [{"type": "text", "text": message.text}] if message.text else []


def user_content(message: AiMessage) -> str | list[Json]:
    if not message.images:
        return message.text
    urls = map(building.data_url, message.images)
    return [*({"type": "image_url", "image_url": {"url": u}} for u in urls), *text_parts(message)]


def assistant_turn(message: AiMessage, ids: building.CallIds) -> Json:
    turn: Json = {"role": "assistant", "content": message.text}
    if thinking := wire.objects(building.state_of(message, "thinking")):
        turn["content"] = [*thinking, *text_parts(message)]
    for name in ("reasoning_details", "reasoning_content"):
        if reasoning := building.state_of(message, name):
            turn[name] = reasoning
    for call in message.tool_calls:
        function = {"name": call.name, "arguments": wire.to_json(call.arguments)}
        sent = {"id": ids.for_call(call.id), "type": "function", "function": function}
        if extra := wire.dig(building.state_of(message, "extra_content"), call.id):
            sent["extra_content"] = extra
        turn.setdefault("tool_calls", []).append(sent)
    return turn

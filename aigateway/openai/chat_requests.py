"""Reads a request to /chat/completions."""

from typing import Any

from aigateway.openai import parameters, questions
from aigateway.openai.conversation import ConversationBuilder
from aigateway.openai.errors import invalid, unsupported
from aigateway.openai.fields import Fields
from aigateway.values import AiUsage

PARAMETERS = questions.PARAMETERS | {
    "messages",
    "max_tokens",
    "max_completion_tokens",
    "reasoning_effort",
    "response_format",
    "stop",
}
MAX_STOP_SEQUENCES = 4


def read(usage: AiUsage, body: Fields) -> questions.Question:
    parameters.check(body, PARAMETERS)
    body.need("messages", list)
    conversation = ConversationBuilder()
    for message in body.children("messages"):
        add(conversation, message)
    form = body.child("response_format")
    return questions.question_of(
        usage,
        body,
        conversation,
        function_of,
        stop=stop_sequences(body.raw("stop")),
        output_schema=questions.schema_of(form, form.child("json_schema")),
        max_output_tokens=questions.output_cap(body, "max_completion_tokens", "max_tokens"),
        reasoning=questions.effort_of(body, "reasoning_effort"),
    )


def function_of(tool: Fields) -> Fields:
    return tool.child("function")


def add(conversation: ConversationBuilder, message: Fields) -> None:
    role = message.raw("role")
    if role == "tool":
        conversation.add_tool_result(message.need("tool_call_id", str), message, "content")
        return
    if message.raw("function_call"):
        raise unsupported(message.param("function_call"), "Use 'tool_calls'.")
    conversation.add_message(message)
    if role == "assistant":
        for call in message.children("tool_calls"):
            conversation.add_tool_call(call.need("id", str), function_of(call))


def stop_sequences(value: Any) -> tuple[str, ...]:
    if not value:
        return ()
    given = value if isinstance(value, list) else [value]
    if len(given) > MAX_STOP_SEQUENCES or not all(isinstance(each, str) for each in given):
        raise invalid("stop", f"must be a string, or {MAX_STOP_SEQUENCES} of them at most.")
    return tuple(filter(None, given))

"""Reads a request to /responses."""

from aigateway.openai import parameters, questions
from aigateway.openai.conversation import ConversationBuilder
from aigateway.openai.errors import unsupported
from aigateway.openai.fields import Fields, naming
from aigateway.values import AiMessage, AiUsage

PARAMETERS = questions.PARAMETERS | {
    "input",
    "instructions",
    "max_output_tokens",
    "reasoning",
    "text",
}


def read(usage: AiUsage, body: Fields) -> questions.Question:
    parameters.check(body, PARAMETERS)
    conversation = ConversationBuilder()
    conversation.instructions.append(body.get("instructions", str) or "")
    if isinstance(body.raw("input"), str):
        with naming("input"):
            conversation.messages.append(AiMessage.user(body.need("input", str)))
    else:
        body.need("input", list)
        for item in body.children("input"):
            add(conversation, item)
    form = body.child("text").child("format")
    return questions.question_of(
        usage,
        body,
        conversation,
        lambda tool: tool,
        output_schema=questions.schema_of(form, form),
        max_output_tokens=questions.output_cap(body, "max_output_tokens"),
        reasoning=questions.effort_of(body.child("reasoning"), "effort"),
    )


def add(conversation: ConversationBuilder, item: Fields) -> None:
    match item.get("type", str) or "message":
        case "message":
            conversation.add_message(item)
        case "function_call":
            conversation.add_tool_call(item.need("call_id", str), item)
        case "function_call_output":
            conversation.add_tool_result(item.need("call_id", str), item, "output")
        case "reasoning":
            # The gateway gives out none, so this is another server's, signed for that server.
            pass
        case "item_reference":
            raise unsupported(item.path, f"It is an item_reference. {parameters.STATELESS}")
        case _:
            raise unsupported(item.param("type"), parameters.ONLY_FUNCTIONS)

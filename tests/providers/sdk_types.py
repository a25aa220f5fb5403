"""Checks a request against the types of its provider's SDK, which let unknown keys through."""

import collections.abc
import functools
import json
import types
import typing
import warnings

import typing_extensions
from anthropic.types import message_create_params
from mistralai.client.models import ChatCompletionRequestTypedDict
from ollama import _types as ollama_types
from openai.types.chat import completion_create_params
from openai.types.responses import response_create_params

REQUEST_TYPES = {
    "openai": response_create_params.ResponseCreateParams,
    "anthropic": message_create_params.MessageCreateParams,
    "openai_compatible": completion_create_params.CompletionCreateParams,
    "mistral": ChatCompletionRequestTypedDict,
}
# Ollama's server reads these two (`ChatRequest` in api/types.go); its Python client lacks them.
OLLAMA_SERVER_FIELDS = ("truncate", "shift")


def is_accepted(provider, body):
    if provider in ("gemini", "vertex"):
        return is_accepted_by_google(body)
    if provider != "ollama":
        return conforms(body, REQUEST_TYPES[provider])
    body = {name: value for name, value in body.items() if name not in OLLAMA_SERVER_FIELDS}
    try:
        ollama_types.ChatRequest.model_validate(body, extra="forbid")
        ollama_types.Options.model_validate(body["options"], extra="forbid")
        for turn in body["messages"]:
            images = [{"value": image} for image in turn.get("images", [])]
            ollama_types.Message.model_validate({**turn, "images": images}, extra="forbid")
    except ValueError:
        return False
    return True


@functools.cache
def google_request_type():
    """The SDK has a type for each field of the body, which refuses unknown keys."""
    import pydantic
    from google.genai import types as google

    class Request(pydantic.BaseModel, extra="forbid"):
        contents: list[google.Content]
        generationConfig: google.GenerationConfig
        systemInstruction: google.Content | None = None
        tools: list[google.Tool] = []
        toolConfig: google.ToolConfig | None = None
        safetySettings: list[google.SafetySetting] = []

    return Request


def is_accepted_by_google(body):
    with warnings.catch_warnings():
        # The SDK only warns of a word that is not in one of its enums.
        warnings.simplefilter("error", UserWarning)
        try:
            google_request_type().model_validate_json(json.dumps(body))
        except (ValueError, UserWarning):
            return False
    return True


@functools.cache
def fields_of(kind):
    """The hints of a TypedDict, and its required keys, which postponed annotations hide."""
    hints = typing_extensions.get_type_hints(kind, include_extras=True)
    marks = {name: typing.get_origin(hint) for name, hint in hints.items()}
    required = {
        name
        for name, mark in marks.items()
        if mark is typing.Required
        or (name in kind.__required_keys__ and mark is not typing.NotRequired)
    }
    return hints, required


def conforms(value, kind):
    origin = typing.get_origin(kind)
    arguments = typing.get_args(kind)
    if isinstance(kind, typing_extensions.TypeAliasType):
        return conforms(value, kind.__value__)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return conforms(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(conforms(value, choice) for choice in arguments)
    if origin is typing.Literal:
        return value in arguments
    if typing_extensions.is_typeddict(kind):
        hints, required = fields_of(kind)
        return (
            isinstance(value, dict)
            and required <= value.keys() <= hints.keys()
            and all(conforms(item, hints[name]) for name, item in value.items())
        )
    if origin in (dict, collections.abc.Mapping):
        return isinstance(value, dict) and all(conforms(v, arguments[1]) for v in value.values())
    if isinstance(origin, type) and issubclass(origin, collections.abc.Iterable):
        return isinstance(value, list) and all(conforms(item, arguments[0]) for item in value)
    if isinstance(origin, typing_extensions.TypeAliasType):
        return conforms(value, origin.__value__[arguments])
    if kind in (object, typing.Any):
        return True
    return isinstance(value, int | float if kind is float else origin or kind)

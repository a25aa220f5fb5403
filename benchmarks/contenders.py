"""The same work through aigateway, LiteLLM and Pydantic AI, each written as its docs suggest."""

import json
import os

from pydantic import BaseModel

from benchmarks import provider
from benchmarks.harness import USAGE

# Otherwise LiteLLM fetches these from the network, on import or at its first call.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
# Made up, so that botocore looks for none on the machine.
os.environ["AWS_ACCESS_KEY_ID"] = "unused"
os.environ["AWS_SECRET_ACCESS_KEY"] = "unused"
os.environ["AWS_REGION"] = "eu-west-3"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

CAP = 200
STOCK_SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}


class Card(BaseModel):
    title: str
    summary: str
    tags: list[str]
    minutes: int


def stock(name: str) -> str:
    """Tells how many tins of a tea are left."""
    return f"{provider.RESULT}: 12 tins of {name}"


class Gateway:
    def __init__(self):
        import aigateway
        from aigateway.services import gateway

        self.ai = aigateway
        self.gateway = gateway
        self.tool = aigateway.AiToolDefinition("stock", stock.__doc__, STOCK_SCHEMA)

    def request(self, prompt, **fields):
        return self.ai.AiRequest(USAGE, prompt, max_output_tokens=CAP, **fields)

    def ask(self, prompt):
        return self.gateway.complete(self.request(prompt)).text

    async def aask(self, prompt):
        return (await self.gateway.acomplete(self.request(prompt))).text

    def structured(self, prompt):
        return self.gateway.complete(self.request(prompt, output_schema=Card)).data

    def loop(self, prompt):
        request = self.request(prompt, tools=[self.tool])
        message = self.ai.AiMessage
        while (response := self.gateway.complete(request)).has_tool_calls():
            results = [message.tool_result(c.id, stock(**c.arguments)) for c in response.tool_calls]
            request = request.with_messages(message.from_response(response), *results)
        return response.text


class LiteLlm:
    MODELS = {
        "openai_compatible": "openai/gpt-4o-mini",
        "anthropic": "anthropic/claude-sonnet-4-6",
        "gemini": "gemini/gemini-3.5-flash",
        "bedrock": "bedrock/converse/eu.anthropic.claude-sonnet-4-6",
        "ollama": "ollama_chat/llama3.1",
    }

    def __init__(self, server, name):
        os.environ["OLLAMA_API_BASE"] = server.root  # Where it asks about a model.
        import litellm

        self.litellm = litellm
        base = server.url if name.startswith("openai") else server.root
        model = self.MODELS.get(name, "openai/gpt-4o-mini")
        self.fixed = {"model": model, "api_base": base, "api_key": "unused"}

    def complete(self, messages, **options):
        answer = self.litellm.completion(messages=messages, max_tokens=CAP, **self.fixed, **options)
        return answer.choices[0].message

    def ask(self, prompt):
        return self.complete(said(prompt)).content

    async def aask(self, prompt):
        answer = await self.litellm.acompletion(messages=said(prompt), max_tokens=CAP, **self.fixed)
        return answer.choices[0].message.content

    def structured(self, prompt):
        return Card.model_validate_json(self.complete(said(prompt), response_format=Card).content)

    def loop(self, prompt):
        function = {"name": "stock", "description": stock.__doc__, "parameters": STOCK_SCHEMA}
        messages = said(prompt)
        tools = [{"type": "function", "function": function}]
        while (message := self.complete(messages, tools=tools)).tool_calls:
            messages.append(message)
            for call in message.tool_calls:
                result = stock(**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        return message.content


class LiteLlmResponses(LiteLlm):
    def respond(self, input, **options):
        return self.litellm.responses(input=input, max_output_tokens=CAP, **self.fixed, **options)

    def ask(self, prompt):
        return self.respond(prompt).output_text

    async def aask(self, prompt):
        answer = await self.litellm.aresponses(input=prompt, max_output_tokens=CAP, **self.fixed)
        return answer.output_text

    def structured(self, prompt):
        return Card.model_validate_json(self.respond(prompt, text_format=Card).output_text)

    def loop(self, prompt):
        items = said(prompt)
        tool = {"type": "function", "name": "stock", "parameters": STOCK_SCHEMA}
        while (call := (answer := self.respond(items, tools=[tool])).output[0]).type != "message":
            result = {"call_id": call.call_id, "output": stock(**json.loads(call.arguments))}
            items += [call.model_dump(), {"type": "function_call_output", **result}]
        return answer.output_text


class PydanticAi:
    def __init__(self, server, name):
        from pydantic_ai import Agent, NativeOutput
        from pydantic_ai.models import anthropic, openai
        from pydantic_ai.providers.anthropic import AnthropicProvider
        from pydantic_ai.providers.openai import OpenAIProvider

        if name == "anthropic":
            host = AnthropicProvider(base_url=server.root, api_key="unused")
            model = anthropic.AnthropicModel("claude-sonnet-4-6", provider=host)
        elif name == "bedrock":
            from pydantic_ai.models.bedrock import BedrockConverseModel
            from pydantic_ai.providers.bedrock import BedrockProvider

            # It signs its requests: botocore sends no API key over plain http.
            host = BedrockProvider(base_url=server.root, region_name="eu-west-3")
            model = BedrockConverseModel("eu.anthropic.claude-sonnet-4-6", provider=host)
        elif name == "gemini":
            from pydantic_ai.models.google import GoogleModel
            from pydantic_ai.providers.google import GoogleProvider

            host = GoogleProvider(base_url=server.root, api_key="unused")
            model = GoogleModel("gemini-3.5-flash", provider=host)
        else:
            kind = openai.OpenAIResponsesModel if name == "openai" else openai.OpenAIChatModel
            model = kind("gpt-4o-mini", provider=OpenAIProvider(server.url, api_key="unused"))
        settings = {"max_tokens": CAP}
        self.plain = Agent(model, model_settings=settings)
        self.typed = Agent(model, model_settings=settings, output_type=NativeOutput(Card))
        self.tooled = Agent(model, model_settings=settings, tools=[stock])

    def ask(self, prompt):
        return self.plain.run_sync(prompt).output

    async def aask(self, prompt):
        return (await self.plain.run(prompt)).output

    def structured(self, prompt):
        return self.typed.run_sync(prompt).output

    def loop(self, prompt):
        return self.tooled.run_sync(prompt).output


def said(prompt):
    return [{"role": "user", "content": prompt}]


def speaking(name, server):
    """The contenders for one provider's wire format. Pydantic AI lacks Ollama's own."""
    peers = {"LiteLLM": (LiteLlmResponses if name == "openai" else LiteLlm)(server, name)}
    if name != "ollama":
        peers["Pydantic AI"] = PydanticAi(server, name)
    return {"aigateway": Gateway(), **peers}

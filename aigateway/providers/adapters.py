from aigateway.providers.base import Adapter
from aigateway.providers.formats.chat import ChatAdapter
from aigateway.providers.formats.messages import MessagesAdapter
from aigateway.providers.formats.ollama import OllamaAdapter
from aigateway.providers.formats.responses import ResponsesAdapter
from aigateway.providers.vendors import VENDORS
from aigateway.values import AiProvider

ADAPTERS = {
    "responses": ResponsesAdapter(),
    "messages": MessagesAdapter(),
    "chat": ChatAdapter(),
    "ollama": OllamaAdapter(),
}


def adapter_for(provider: AiProvider | str) -> Adapter:
    return ADAPTERS[VENDORS[AiProvider(provider)].wire_format]

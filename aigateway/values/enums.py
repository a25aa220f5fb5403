"""The enumerations that values and models share. Each member has a translated `label`."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy


class AiAudience(TextChoices):
    PUBLIC = "public", _("Visitors")
    CUSTOMER = "customer", _("Customers")
    ADMIN = "admin", _("Administrators")
    SYSTEM = "system", _("Jobs and commands")


class AiTier(TextChoices):
    FAST = "fast", _("Fast")
    STANDARD = "standard", _("Standard")
    ADVANCED = "advanced", _("Advanced")


class AiCapability(TextChoices):
    STRUCTURED_OUTPUT = "structured_output", _("Structured answers")
    TOOLS = "tools", _("Tools")
    VISION = "vision", _("Images")
    DOCUMENTS = "documents", _("PDF documents")
    STREAMING = "streaming", _("Streaming")
    EMBEDDINGS = "embeddings", _("Embeddings")


class AiReasoning(TextChoices):
    """How much a model should think before it answers."""

    LEAST = "least"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


class AiTransparency(TextChoices):
    NONE = "none", pgettext_lazy("transparency duty", "None")
    INTERACTIVE = "interactive", _("People talk with it")
    GENERATIVE = "generative", _("What it writes is published")


class AiProvider(TextChoices):
    """The providers that ship with the gateway. A shop's own goes by its adapter's `name`."""

    MISTRAL = "mistral", "Mistral"
    ANTHROPIC = "anthropic", "Anthropic"
    OPENAI = "openai", "OpenAI"
    GEMINI = "gemini", "Google Gemini"
    VERTEX = "vertex", "Google Vertex AI"
    AZURE = "azure", "Azure OpenAI"
    BEDROCK = "bedrock", "Amazon Bedrock"
    OPENROUTER = "openrouter", "OpenRouter"
    OPENAI_COMPATIBLE = "openai_compatible", _("OpenAI-compatible server")
    SCALEWAY = "scaleway", "Scaleway"
    OVHCLOUD = "ovhcloud", "OVHcloud"
    ALBERT = "albert", "Albert"
    GROQ = "groq", "Groq"
    DEEPSEEK = "deepseek", "DeepSeek"
    XAI = "xai", "xAI"
    OLLAMA = "ollama", "Ollama"
    THELIA_AI = "thelia_ai", "Thelia AI"


class AiJurisdiction(TextChoices):
    EUROPEAN_UNION = "eu", _("In the European Union")
    OUTSIDE_EUROPEAN_UNION = "outside_eu", _("Outside the European Union")


class AiFinishReason(TextChoices):
    COMPLETED = "completed", _("Completed")
    MAX_TOKENS = "max_tokens", _("Reached the answer limit")
    TOOL_CALLS = "tool_calls", _("Asked for tools")
    CONTENT_FILTER = "content_filter", _("Refused by the provider")
    OTHER = "other", _("Other")


class AiCallStatus(TextChoices):
    PENDING = "pending", _("In progress")
    SUCCEEDED = "succeeded", _("Succeeded")
    FAILED = "failed", _("Failed")
    ABORTED = "aborted", _("Abandoned")
    REJECTED = "rejected", _("Refused")
    BLOCKED = "blocked", _("Blocked")
    # Not a call: the difference between the log and a provider's invoice.
    ADJUSTED = "adjusted", _("Adjustment")


class AiActorType(TextChoices):
    ADMIN = "admin", _("Administrator")
    CUSTOMER = "customer", _("Customer")
    VISITOR = "visitor", _("Visitor")
    SYSTEM = "system", _("System")


class AiRole(TextChoices):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL = "tool"


class UntrustedSource(TextChoices):
    WEB_PAGE = "web_page"
    VISITOR_INPUT = "visitor_input"
    COMPETITOR_OFFER = "competitor_offer"
    DOCUMENT = "document"


class GuardrailMode(TextChoices):
    BLOCK = "block", _("Block the request")
    ANNOTATE = "annotate", _("Let it through and note it")
    OFF = "off", _("Not applied")


class CoreGuardrail(TextChoices):
    """The checks that always apply."""

    LIMITS = "limits", _("Size limits")
    RATE_LIMIT = "rate_limit", _("Rate limit")
    BUDGET = "budget", _("Budget")
    UNTRUSTED_CONTENT = "untrusted_content", _("Untrusted content")
    OUTPUT_SCHEMA = "output_schema", _("Answer format")
    HTML_SANITIZER = "html_sanitizer", _("HTML cleaning")


class LeastThinking(TextChoices):
    """The setting under which a model reasons least. All but the last two are Anthropic's."""

    DISABLED = "disabled", _("Reasoning can be turned off")
    BETWEEN_TOOLS = "between_tools", _("Reasons only between tools")
    ADAPTIVE = "adaptive", _("Always reasons, adaptively")
    EFFORT_NONE = "none", _("Takes the effort “none”")
    EFFORT_LOW = "low", _("Takes the effort “low” at least")


class InactiveReason(TextChoices):
    """Why a usage does not run."""

    SHOP_OFF = "shop_off", _("AI is turned off for the whole shop.")
    USAGE_OFF = "usage_off", _("The usage is turned off.")
    NO_BUDGET = "no_budget", _("The usage needs a monthly budget above zero.")
    NO_MODEL = "no_model", _("No model is assigned to its tier.")
    CONNECTION_OFF = "connection_off", _("The connection of its model is turned off.")
    UNKNOWN_PROVIDER = "unknown_provider", _("The provider of its model is not installed.")
    MISSING_CAPABILITY = "missing_capability", _("Its model lacks a capability that it needs.")
    NO_PRICE = "no_price", _("Its model has no price.")
    NO_EXCHANGE_RATE = "no_exchange_rate", _("A currency that it spends has no exchange rate.")
    OUTSIDE_EU = "outside_eu", _("Its connection is outside the EU, and “EU only” is on.")
    KEY_UNREADABLE = "key_unreadable", _("The key of its connection cannot be read.")
    BUDGET_SPENT = "budget_spent", _("Its monthly budget is used up.")
    CAP_SPENT = "cap_spent", _("The shop's monthly cap is used up.")

import pytest

from aigateway.models import AiConnection
from aigateway.services import writer
from tests.admin.conftest import in_french, staff, visit  # noqa: F401
from tests.comparing.models import Sorter
from tests.conftest import ALL_CAPABILITIES
from tests.tools.fixtures import _tidying_is_due  # noqa: F401


@pytest.fixture
def sorter(provider):
    """The fast tier has `small`, at $1 and $2 per million tokens. `cheap` is a tenth of that."""
    writer.save_model(
        provider="openai_compatible",
        connection=AiConnection.objects.get(),
        name="cheap",
        input_price="0.1",
        output_price="0.2",
        capabilities=ALL_CAPABILITIES,
    )
    provider.default = Sorter()
    return provider.default

import pytest

from aigateway.services import writer
from tests.admin.conftest import in_french, staff, visit  # noqa: F401
from tests.agent.scripts import *  # noqa: F403
from tests.tools.fixtures import *  # noqa: F403


@pytest.fixture
def storing(db):
    """The shop's chat, with its prompts stored for a week."""
    writer.save_usage_setting(
        "shop.assistant", monthly_budget="25", store_prompts=True, prompt_retention_days=7
    )


@pytest.fixture
def ada(django_user_model):
    return django_user_model.objects.create_user("ada", "ada@example.com")

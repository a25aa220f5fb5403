import pytest

from aigateway.services import writer
from tests.api.client import KEY, Api, staff


@pytest.fixture
def api(db):
    return Api(staff(is_superuser=True))


@pytest.fixture
def connection(db):
    """In no tier, and never called."""
    return writer.save_connection(
        code="own",
        title="Own",
        provider="scaleway",
        base_url="https://paris.example/v1",
        api_key=KEY,
        jurisdiction="eu",
        price_factor="1.5",
    )


@pytest.fixture
def model(connection):
    return writer.save_model(connection=connection, name="own", input_price=1, output_price=2)

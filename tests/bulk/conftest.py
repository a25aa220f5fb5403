import pytest

from aigateway.bulk import pace
from tests.bulk.jobs import CHANGE, Copywriter, declare_job
from tests.bulk.translated import Translator
from tests.tools.fixtures import _tidying_is_due, person, signed_in  # noqa: F401


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch, configure):
    monkeypatch.setattr(pace, "FIRST_WAIT_SECONDS", 0.001)
    monkeypatch.setattr(pace, "LONGEST_WAIT_SECONDS", 0.01)
    # Without the gateway's own retry, the run meets every refusal.
    configure(MAX_RETRY_WAIT=0)


@pytest.fixture
def model(penny_provider):
    """Each answer costs a cent, which is also the most that it can cost."""
    penny_provider.default = Copywriter()
    return penny_provider.default


@pytest.fixture
def job():
    return declare_job()


@pytest.fixture
def editor(db):
    return person("editor", CHANGE)


@pytest.fixture
def approver(editor):
    return signed_in(editor)


@pytest.fixture
def owner(db):
    return signed_in(person("owner", is_superuser=True))


@pytest.fixture
def translator(penny_provider):
    penny_provider.default = Translator()
    return penny_provider.default

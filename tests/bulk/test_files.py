"""Jobs that send each row's picture or PDF."""

import pytest

from aigateway import bulk
from aigateway.services import writer
from tests.bulk.jobs import USAGE, declare_job, failures, run_job, stock
from tests.files import photo

pytestmark = pytest.mark.django_db


def test_a_damaged_photo_fails_its_own_row_alone(model):
    stock(3)
    whole = photo(600, 600, "JPEG")

    def prompt(tea):
        return bulk.Prompt("Describe it.", images=[whole[:2000] if "1" in str(tea) else whole])

    now = run_job(declare_job(prompt=prompt))

    assert now.done == 2
    assert "The image is damaged" in failures(now)["Tea 1"]


@pytest.mark.parametrize("size", [(640, 480), (3000, 2000)])
@pytest.mark.parametrize("name", ["gpt-6-luna", "claude-haiku-5-5", "mistral-small", "any"])
def test_the_most_that_alt_texts_can_cost_is_near_the_likely(route, name, size):
    route(name=name, input_price="1", output_price="5", cache_write_price="1.25")
    stock(1)
    picture = photo(*size, "JPEG")
    job = declare_job(prompt=lambda tea: bulk.Prompt("Write its alt text.", images=[picture]))
    writer.save_usage_setting(USAGE, max_output_tokens=100)

    run = bulk.create_run(job)

    assert run.most_per_item < 3 * run.likely_per_item

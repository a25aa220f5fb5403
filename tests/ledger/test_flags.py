from datetime import timedelta

import time_machine
from django.utils import timezone

from aigateway.ledger.flags import Flag
from tests.calls import in_threads

RESTING = Flag("resting")


def later(seconds):
    return time_machine.travel(timezone.now() + timedelta(seconds=seconds))


def test_a_flag_stays_set_until_it_expires_or_is_cleared(db):
    RESTING.set("a", 60)
    RESTING.set("b", 600)
    Flag("other").set("c", 600)
    assert RESTING.keys() == ["a", "b"]
    with later(62):
        assert not RESTING.is_set("a")
        assert RESTING.is_set("b")
    RESTING.clear("b")
    assert RESTING.keys() == ["a"]


def test_of_those_who_race_for_a_flag_one_gets_it_each_time_it_expires(transactional_db):
    for seconds in (0, 62):
        with later(seconds):
            assert sum(in_threads(lambda: RESTING.acquire("a", 60), 8)) == 1

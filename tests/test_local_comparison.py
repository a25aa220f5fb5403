"""Two real models on cases with known answers. Run with `make test-local-models`.

It asserts that the comparison is a true account of what they said, whichever of them wins.
"""

import io
import json
import os

import pytest
from django.core.management import call_command

from aigateway.models import AiReplay, AiUsageLog

pytestmark = [
    pytest.mark.local_models,
    pytest.mark.skipif("OTHER_MODEL_URL" not in os.environ, reason="run `make test-local-models`"),
    pytest.mark.django_db(transaction=True),
]

CAPITALS = {
    "France": "Paris",
    "Japan": "Tokyo",
    "Italy": "Rome",
    "Spain": "Madrid",
    "Kenya": "Nairobi",
    "Canada": "Ottawa",
    "Australia": "Canberra",
    "Turkey": "Ankara",
    "Portugal": "Lisbon",
    "Egypt": "Cairo",
    "Poland": "Warsaw",
    "Morocco": "Rabat",
}


def test_two_real_models_are_compared_on_known_answers(route, declare, tmp_path):
    route(url=os.environ["LOCAL_MODEL_URL"], name="large")
    route(url=os.environ["OTHER_MODEL_URL"], name="small", tier="standard")
    usage = declare(instructions="Reply with the name of the city only.", max_output_tokens=12)
    file = tmp_path / "capitals.csv"
    rows = [f"What is the capital of {country}?,{city}" for country, city in CAPITALS.items()]
    file.write_text("\n".join(["input,expected", *rows]))
    out = io.StringIO()

    arguments = [usage.id, "--model", "small", "--cases", file, "--noinput", "--format", "json"]
    call_command("ai_compare", *arguments, stdout=out)

    print(out.getvalue())
    assert AiUsageLog.objects.filter(status="succeeded").count() == 2 * len(CAPITALS)
    for number, candidate in enumerate(json.loads(out.getvalue())["candidates"]):
        answers = list(AiReplay.objects.filter(candidate=number).order_by("case"))
        print(candidate["model"], [answer.text for answer in answers])
        right = [
            answer.passed and answer.text.strip(' \n."*').lower() == city.lower()
            for answer, city in zip(answers, CAPITALS.values(), strict=True)
        ]
        assert all(answer.output_tokens for answer in answers)
        assert candidate["matched"]["count"] == sum(right)
        assert candidate["matched"]["total"] == len(CAPITALS)

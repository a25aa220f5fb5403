"""Replays are whole, guarded and budgeted apart, and change nothing in the shop."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from aigateway import (
    AiActor,
    AiMessage,
    AiOutputSchema,
    AiRequest,
    AiToolCall,
    AiToolDefinition,
    UntrustedContent,
    bulk,
    declarations,
)
from aigateway.bulk.comparing import cases, wording
from aigateway.bulk.comparing.results import Results
from aigateway.bulk.comparing.statistics import Contest, Share
from aigateway.exceptions import InvalidAiArgumentError
from aigateway.models import AiCase, AiProposal, AiReplay, AiStoredPrompt, AiToolCallLog, AiUsageLog
from aigateway.services import gateway, maintenance, privacy, registry, writer
from tests.bulk import jobs
from tests.comparing.models import compare, draw_up, says, tea_cases
from tests.files import photo

KIND = AiOutputSchema("kind", {"type": "object", "properties": {"kind": {"enum": ["green"]}}})


def test_a_stored_request_is_sent_again_exactly_with_or_without_a_draft(sorter, provider, declare):
    usage = declare(instructions="Be brief.\nBe kind.")
    writer.save_usage_setting(usage, store_prompts=True)
    messages = [
        AiMessage.user("Sencha?\0"),
        AiMessage.assistant("", tool_calls=[AiToolCall("1", "look_up", {"tea": "Sencha"})]),
        AiMessage.tool_result("1", {"kind": "green"}),
    ]
    request = AiRequest(
        usage,
        messages,
        system="Sort teas.",
        untrusted_contents=[UntrustedContent("web_page", "Un thé.", "https://tea.example")],
        tools=[AiToolDefinition("look_up", "Finds a tea.", {"type": "object"})],
        output_schema=KIND,
        temperature=0.5,
        max_output_tokens=77,
    )
    sorter.reply = lambda body: says("", tool_calls=[("2", "look_up", {"tea": "Assam"})])
    gateway.complete(request)
    gateway.complete(request)

    results = compare(usage, cases.from_stored(usage, 9), model=None, instructions="Be\r\nlong. ")

    _, original, present, drafted = (each.body.decode() for each in provider.requests)
    assert present == original
    assert drafted == original.replace("Be brief.\\nBe kind.", "Be\\nlong.")
    assert results.cases[0].answers[1].text == 'look_up({"tea": "Assam"})'
    assert not AiToolCallLog.objects.exists()


def test_a_prompt_stored_without_its_request_is_read_but_not_replayed(sorter, usage, visit):
    writer.save_usage_setting(usage, store_prompts=True)
    log_id = gateway.complete(AiRequest(usage, "Sencha?")).log_id
    AiStoredPrompt.objects.update(request=None)

    page = visit(f"/admin/aigateway/aiusagelog/{log_id}/change/")
    assert "[user] Sencha?" in page
    assert "Keep it for comparisons" not in page
    assert cases.from_stored(usage, 9) == []


def test_replays_have_their_own_budget_and_pause_when_it_is_spent(sorter, usage):
    writer.save_usage_setting(usage, monthly_budget="5", requests_per_day=1)
    writer.save_usage_setting("core.comparison", monthly_budget="0.00001")
    run = compare(usage).comparison.run
    assert run.status == "paused"
    assert "Comparisons" in run.reason
    assert registry.is_active(usage)

    writer.save_usage_setting("core.comparison", monthly_budget="1")
    bulk.start(run)
    bulk.work(run)

    present, cheap = Results(run.comparison).candidates
    assert (present.matched.share, cheap.matched.share) == (Share(3, 3), Share(2, 3))
    assert cheap.matched.contest == Contest(wins=0, losses=1, ties=2)
    assert set(AiUsageLog.objects.values_list("usage_id", flat=True)) == {"core.comparison"}
    assert 0 < run.spent == jobs.billed() <= run.ceiling


def test_the_shops_cap_and_eu_only_bind_a_replay(sorter, provider, usage, route):
    route(tier="standard", jurisdiction="outside_eu", name="abroad")
    comparison = draw_up(usage, model="abroad")
    writer.set_european_union_only(True)
    with pytest.raises(InvalidAiArgumentError, match="“abroad” cannot be used"):
        draw_up(usage, model="abroad")
    bulk.start(comparison.run)
    bulk.work(comparison.run)
    assert comparison.run.status == "paused"
    assert {each.json["model"] for each in provider.requests} == {"small"}

    writer.set_monthly_cap("0.00001")
    assert "cap" in compare(usage).comparison.run.reason


def test_the_usages_guardrails_bind_candidates_and_the_judge(sorter, provider, declare, route):
    route(tier="standard", name="judge")
    usage = declare(guardrails={"personal_data": "block"}, max_input_characters=50)
    given = [AiCase(input="Assam for anne@example.com"), AiCase(input="Sencha " * 10)]

    results = compare(usage, given, judged=True)

    assert [each.passed.share for each in results.candidates] == [Share(1, 2)] * 2
    assert len(provider.requests) == 4
    assert not any(b"anne@" in each.body for each in provider.requests)


def test_a_slip_a_cut_answer_and_a_retired_model_fail_only_their_own_answers(sorter, usage):
    def reply(body):
        if body["model"] == "small":
            return jobs.refusal(404)
        asked = body["messages"][-1]["content"]
        return {"Sencha": says("green", finish="length"), "Assam": says(" ")}.get(asked)

    sorter.reply = reply
    results = compare(usage)

    assert results.comparison.run.status == "finished"
    assert [each.passed.share for each in results.candidates] == [Share(0, 3), Share(1, 3)]
    assert results.candidates[1].matched.share == Share(1, 3)


@pytest.mark.parametrize(
    ("is_fair", "contest"), [(True, Contest(0, 2, 0)), (False, Contest(0, 0, 2))]
)
def test_the_judge_is_asked_in_both_orders(sorter, usage, route, is_fair, contest):
    route(tier="standard", name="judge")
    firsts = []

    def judge(body):
        if body["model"] != "judge":
            return None
        firsts.append(re.search(r'first answer">\n(.*)', body["messages"][-1]["content"])[1])
        return says("SECOND" if is_fair and firsts[-1] == "Green." else "FIRST")

    sorter.reply = judge
    results = compare(usage, tea_cases(2), judged=True)

    assert firsts == ["Green.", "green", "Green.", "black"]
    assert results.candidates[1].judged == contest


def test_a_jobs_rows_are_replayed_with_their_pictures_and_nothing_is_proposed(sorter, provider):
    job = jobs.declare_job(prompt=lambda row: bulk.Prompt(f"[{row}]", images=[photo()]))
    jobs.stock(3)
    sorter.reply = lambda body: body["model"] == "small" and jobs.answer(description="<p>Fine</p>")

    results = compare(job.usage, cases.from_job(job, 2), job=job.name)

    assert [each.passed.share for each in results.candidates] == [Share(2, 2), Share(0, 2)]
    assert all(b"image/png" in each.body for each in provider.requests)
    assert not AiProposal.objects.exists()


def test_erasure_and_retention_reach_cases_and_their_answers(sorter, usage):
    for each in (usage, declarations.get_usage("core.comparison")):
        writer.save_usage_setting(each, store_prompts=True)
    gateway.complete(AiRequest(usage, "Assam", actor=AiActor.admin("8")))
    log_id = gateway.complete(AiRequest(usage, "Sencha", actor=AiActor.admin("7"))).log_id
    cases.save_call(AiUsageLog.objects.get(pk=log_id), "green")
    comparison = compare(usage, cases.from_stored(usage, 9)).comparison

    exported = privacy.export("7")
    assert [case["input"] for case in exported["cases"]] == ["Sencha"] * 2
    assert [answer["text"] for answer in exported["replays"]] == ["green", "Green."]
    privacy.erase("7")
    assert [case.input for case in AiCase.objects.all()] == ["Assam"]
    assert AiStoredPrompt.objects.count() == 1

    AiCase.objects.filter(expires_at__isnull=False).update(expires_at=timezone.now() - timedelta(1))
    assert Results(comparison).cases == []
    maintenance.purge()
    assert not AiReplay.objects.exists()


def test_a_saved_call_is_kept_no_longer_than_its_latest_prompt(sorter, usage):
    writer.save_usage_setting(usage, store_prompts=True)
    for days in (1, 3, 2):
        log_id = gateway.complete(AiRequest(usage, "Sencha")).log_id
        AiStoredPrompt.objects.filter(pk=log_id).update(expires_at=timezone.now() + timedelta(days))
        cases.save_call(AiUsageLog.objects.get(pk=log_id))
    compare(usage, list(cases.saved(usage)))

    latest = AiStoredPrompt.objects.latest("expires_at").expires_at
    assert [case.expires_at for case in AiCase.objects.all()] == [latest] * 2


def test_a_files_case_is_sent_as_the_shops_code_would_send_it(sorter, provider, usage):
    writer.save_usage_setting(usage, store_prompts=True)
    sorter.reply = lambda body: says('{"kind": "green"}')
    added = {"system": "Sort teas.", "output_schema": KIND, "temperature": 0.5}
    for person in ("7", "8"):
        gateway.complete(AiRequest(usage, "Bancha", actor=AiActor.admin(person), **added))
    gateway.complete(AiRequest(usage, "Hello", system="This is Ann.", actor=AiActor.admin("9")))
    gateway.complete(AiRequest(usage, "Only trying it."))

    results = compare(usage, tea_cases(1))

    sent = [each.body.decode() for each in provider.requests]
    assert sent[0].replace("Bancha", "Sencha") in sent[4:]
    assert results.candidates[1].matched.share == Share(1, 1)
    assert "sent with the system text" in wording.what_is_sent(results.comparison)
    assert AiCase.objects.get().expires_at

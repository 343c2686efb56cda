"""Erasure on request, retention rules and pruning."""

import io
from datetime import timedelta

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db.models import F

from audit.status import question_status
from jevsite.accounts.keys import create_key
from jevsite.errors import Refused
from review.admission import admit_cases
from review.leases import take_next
from review.models import Item, Verdict
from review.selectors import backlog
from review.verdicts import amend_verdict, give_verdict
from routing.bulk.feeding import advance
from routing.bulk.imports import check_file, start_import
from routing.content import digest_of
from routing.erasure.pruning import CALIBRATIONS_KEPT, prune_calibrations, prune_embeddings
from routing.erasure.retention import apply_retention
from routing.learning.sample import sample_cases
from routing.models import Ask, Calibration, Case, CaseText, Embedding, Event, Loop, Referral
from routing.serving import ready_encoder, warm_encoder
from routing.tallies import totals
from tests.cascade import Api, declare, drain, stored

PRIVATE = "zebra-quartz"


def tables_holding(*words):
    return {
        model.__name__
        for model in apps.get_models()
        if any(word in str(list(model.objects.values_list())) for word in words)
    }


def erase(api, path):
    return api.client.delete(f"/api/v1/{path}")


def age(case, days):
    Case.objects.filter(public_id=case["id"]).update(created_at=F("created_at") - timedelta(days))


def take(question, reviewer):
    admit_cases()
    return take_next(question_id=question.pk, person=reviewer)


def test_erasure_leaves_no_trace_in_any_table_and_the_totals_as_they_were(api, person):
    question, text = declare(review={"standing_verdict_days": 7}), f"I am {PRIVATE}"
    body = {
        "state": text,
        "context": {"name": PRIVATE},
        "external_id": PRIVATE,
        "source_url": f"https://example.com/{PRIVATE}",
    }
    case = api.post("questions/queue/cases", body, headers={"Idempotency-Key": PRIVATE}).json()
    give_verdict(lease=take(question, person("lead")), label="sales", note=f"Says {PRIVATE}")
    Embedding.objects.create(digest=digest_of(text), encoder="any", vector=b"0")
    traces, before = (PRIVATE, digest_of(text), stored(case).request_digest), totals(question.pk)
    assert tables_holding(*traces) >= {"Case", "CaseText", "Embedding", "Item", "Lease", "Verdict"}

    assert erase(api, f"cases/{case['id']}").status_code == 204

    assert not tables_holding(*traces)
    assert totals(question.pk) == before
    assert api.get(f"cases/{case['id']}").status_code == 404
    assert erase(api, f"cases/{case['id']}").status_code == 404
    assert list(Event.objects.values_list("kind", "data")) == [("case.erased", {"id": case["id"]})]


def test_erasure_strands_no_work_with_a_teacher_or_a_reviewer(api, person, teacher, draws):
    draws.value = 0.0
    people, taught = declare("people"), declare(teacher=teacher)
    for slug in ("people", "queue"):
        api.post(f"questions/{slug}/cases?wait=0", {"state": "waiting", "external_id": "7"})
    lease = take(people, person("lead"))

    assert erase(api, "cases?external_id=7").json() == {"erased": 2}

    drain()
    assert [*teacher.calls, *Ask.objects.all(), *Referral.objects.all()] == []
    assert set(Case.objects.values_list("status", "awaits_reference")) == {("decided", False)}
    assert backlog(people.pk).with_reviewers == 0
    assert question_status(people)["cases"] == question_status(taught)["cases"] == 1
    with pytest.raises(Refused, match="no longer needs"):
        give_verdict(lease=lease, label="sales", note="It said: waiting")


def test_erasing_the_cases_that_went_wrong_does_not_flatter_the_audit(api, teacher, draws):
    question, draws.value = declare(teacher=teacher), 0.0
    for number in range(10):
        api.submit("again" if number < 3 else f"ticket {number}", external_id=f"{number < 3}")
    Case.objects.update(audited=True, local_label="billing")
    Case.objects.filter(external_id="True").update(local_label="sales")
    before = question_status(question)["agreement"]

    assert erase(api, "cases?external_id=True").json() == {"erased": 3}

    assert question_status(question)["agreement"] == before
    assert before["estimate"] == pytest.approx(0.7)
    assert len(set(Case.objects.values_list("digest"))) == 8


def test_a_key_erases_only_within_its_questions_and_never_everything(api):
    declare("mine"), declare("theirs")
    theirs, _ = (api.submit("a", slug=slug, external_id="7") for slug in ("theirs", "mine"))
    limited = Api(create_key(name="limited", questions=["mine"]))

    assert erase(limited, f"cases/{theirs['id']}").status_code == 404
    assert erase(limited, "cases?external_id=7&question=theirs").status_code == 403
    for query in ("", "?external_id=", "?external_id=7&questoin=mine", "?external_id=%00"):
        assert erase(api, f"cases{query}").status_code == 400
    assert erase(limited, "cases?external_id=7").json() == {"erased": 1}
    assert CaseText.objects.get().case == stored(theirs)


def test_the_command_erases_cases_and_rows_that_wait_to_be_imported(api, tmp_path):
    question, out = declare(), io.StringIO()
    other = api.submit("other")
    api.submit(PRIVATE, external_id="7")
    (path := tmp_path / "cases.csv").write_text(f"text,external_id\n{PRIVATE} too,7\n7,77\n")
    source = check_file(path=path, by="test", question=question, kind="cases", columns={})

    call_command("erase", "--external-id", "7", stdout=out)
    call_command("erase", "--id", other["id"], stdout=out)
    start_import(source=source, by="test")
    advance(import_id=source.pk)

    assert out.getvalue() == "Erased 2 cases.\nErased 1 case.\n"
    assert CaseText.objects.get().case.external_id == "77"
    assert not tables_holding(PRIVATE)
    with pytest.raises(CommandError, match="no case with the external_id '7'"):
        call_command("erase", "--external-id", "7")


def test_with_no_rule_nothing_is_ever_deleted(api):
    declare()
    age(api.submit("ancient"), 30_000)
    apply_retention()
    assert CaseText.objects.get().state == "ancient"


def test_a_rule_erases_text_then_deletes_cases_and_keeps_the_totals(api, person, draws):
    question, draws.value = declare(retention={"text_days": 30, "case_days": 90}), 0.0
    lead, cases = person("lead"), []
    for days, text in ((91, f"oldest {PRIVATE}"), (31, f"old {PRIVATE}"), (29, "recent")):
        cases.append(api.submit(text, external_id="7"))
        give_verdict(lease=take(question, lead), label="sales", note=text)
        age(cases[-1], days)
    (oldest, old, recent), before = cases, totals(question.pk)

    apply_retention()

    assert not tables_holding(PRIVATE)
    assert api.get(f"cases/{oldest['id']}").status_code == 404
    assert (api.read(old)["external_id"], api.read(old)["decision"]["label"]) == ("7", "sales")
    assert CaseText.objects.get().state == "recent"
    assert sorted(Verdict.objects.values_list("note", flat=True)) == ["", "recent"]
    assert totals(question.pk) == before
    assert list(sample_cases(Loop.objects.get())) == [stored(recent)]


def test_a_caller_still_waiting_when_the_text_expires_is_told(api):
    declare(retention={"text_days": 1})
    age(case := api.submit("unanswered"), 2)
    admit_cases()

    apply_retention()

    assert (api.read(case)["status"], api.read(case)["decision"]["label"]) == ("decided", None)
    assert Event.objects.get().kind == "case.decided"
    assert Item.objects.get().state == "dropped"


def test_no_note_can_be_added_once_the_text_is_gone(api, person):
    question, case = declare(), api.submit(PRIVATE)
    give_verdict(lease=(lease := take(question, person("lead"))), label="sales")
    erase(api, f"cases/{case['id']}")
    with pytest.raises(Refused, match="has been erased"):
        amend_verdict(lease=lease, label="billing", note=f"It said {PRIVATE}")


def test_an_admin_sets_the_rule_in_the_site_and_the_question_form_states_it(db, client, person):
    declare()
    client.force_login(person("admin"))
    assert "no retention rule" in client.get("/questions/+new/").text
    form = client.get("/questions/queue/settings/").context["settings"]
    entered = {field.name: field.value() for field in form if field.value() is not None}
    client.post("/questions/queue/settings/", entered | {"text_days": 30, "based_on": 1})
    assert "Text is erased after 30 days." in client.get("/questions/queue/wording/").text


def test_text_cannot_be_kept_longer_than_its_case(db):
    with pytest.raises(Refused, match="retention: text cannot be kept longer"):
        declare(retention={"text_days": 90, "case_days": 30})


def test_only_embeddings_that_nothing_reads_are_pruned(api, teacher):
    declare(teacher=teacher)
    texts = ("before the break", "trains", "never labelled")
    _, trains, unlabelled = (stored(api.submit(text)) for text in texts)
    Case.objects.filter(pk=unlabelled.pk).update(reference="")
    Loop.objects.update(labels_from=trains.pk, sample_from=trains.pk)
    warm_encoder()
    ours = ready_encoder().identity
    for text in (*texts, "no such case"):
        for encoder in (ours, "an earlier encoder"):
            Embedding.objects.create(digest=digest_of(text), encoder=encoder, vector=b"0")

    prune_embeddings()

    assert list(Embedding.objects.values_list("digest", "encoder")) == [(trains.digest, ours)]


def test_old_calibrations_go_but_never_the_one_in_force(db):
    question = declare()
    made = [Calibration.objects.create(question=question, tuning={}) for _ in range(15)]
    Loop.objects.update(calibration=made[0])
    prune_calibrations()
    assert set(Calibration.objects.all()) == {made[0], *made[-CALIBRATIONS_KEPT:]}

"""A warm start from labels that already exist."""

import itertools

import pytest
from django.core.management import CommandError

from routing.configuring.files import apply_site
from routing.learning.examples import training_labels
from routing.models import Case, Event, Loop, Tally
from routing.specs.question import SiteSpec
from tests.bulk.files import numbered
from tests.cascade import TEAMS, declare, train

PHRASES = {"billing": "I was charged twice for order", "technical": "The app crashes on screen"}


def taught():
    return sorted(training_labels(Loop.objects.get()).values())


def test_labels_teach_but_raise_no_event_count_in_no_total_and_are_never_audited(
    command, teacher, api, draws
):
    declare(teacher=teacher)
    draws.value = 0.0
    content = "text,teacher,label,outcome\nA,billing,,\nB,billing,Sales,\nC,,sales,technical\n"
    assert "Added 3." in command("labels", content).out

    assert taught() == ["billing", "sales", "technical"]
    assert Loop.objects.get().labels == 3
    assert not Case.objects.exclude(origin="history", sampled=False, audited=False).exists()
    assert not any([Event.objects.exists(), Tally.objects.exists(), teacher.calls])
    corrected = Case.objects.get(verdict="sales", reference="billing")
    assert api.read({"id": corrected.public_id})["decision"]["label"] == "sales"


def test_a_teachers_log_never_trains_without_permission(command, teacher):
    declare(teacher=teacher, teacher_settings={"training_permitted": False})
    result = command("labels", "text,label\nA,billing\n", "--teacher", "label")
    assert "will not train" in result.err
    assert Case.objects.values_list("reference", "verdict").get() == ("billing", "")
    assert taught() == []


def test_with_no_teacher_a_persons_label_is_the_reference(command, draws):
    declare()
    draws.value = 0.0
    command("labels", "text,label\nA,billing\n", "--random-draw")
    assert Case.objects.values_list("reference", "sampled").get() == ("billing", True)


def test_a_random_draw_needs_the_reference_and_records_repeats(command, teacher, draws):
    declare(teacher=teacher)
    with pytest.raises(CommandError, match="no column named 'teacher'"):
        command("labels", "text,label\nA,billing\n", "--random-draw")
    draws.value = 0.0
    command("labels", "text,teacher\nSame,billing\nSame,sales\n", "--random-draw")
    first, second = Case.objects.order_by("pk")
    assert (first.earlier_label, second.earlier_label) == ("", first.reference)


def test_a_chains_log_must_name_its_teacher_and_cannot_certify(command, teacher):
    remote = {"kind": "jev", "base_url": teacher.url, "training_permitted": True}
    question = {"type": "choice", "criteria": TEAMS, "teachers": ["cheap", "strong"]}
    site = {"teachers": {"cheap": remote, "strong": remote}, "questions": {"queue": question}}
    apply_site(site=SiteSpec.parse(site))
    log = "text,teacher\nA,billing\n"
    with pytest.raises(CommandError, match="Name the one whose log"):
        command("labels", log)
    with pytest.raises(CommandError, match="chain of teachers"):
        command("labels", log, "--log-of", "cheap", "--random-draw")
    command("labels", log, "--log-of", "strong")
    assert Case.objects.get().answers.get().teacher.slug == "strong"


def test_a_log_sorted_by_label_warms_a_student_that_serves_after_its_shadow(
    command, teacher, api, draws
):
    declare(teacher=teacher, target_agreement=0.9, criteria=dict.fromkeys(PHRASES))
    teacher.answer = lambda state, _: "billing" if "charged" in state else "technical"
    draws.at_random()
    parts = [numbered(150, header="text,teacher", row=f"{p} {{}},{k}") for k, p in PHRASES.items()]
    command("labels", "\n".join(parts), "--random-draw")
    oldest = Case.objects.order_by("pk").values_list("reference", flat=True)[:60]
    assert set(oldest) == set(PHRASES)

    train()
    loop = Loop.objects.get()
    assert (bool(loop.shadow), loop.serving, teacher.calls) == (True, None, [])

    draws.value, phrases = 0.0, itertools.cycle(PHRASES.values())
    for number in range(1000, 1040):
        api.submit(f"{next(phrases)} {number}")
    train()
    draws.value = 0.999
    decisions = [api.submit(f"{next(phrases)} {number}")["decision"] for number in range(200, 210)]
    assert [decision["label"] for decision in decisions] == [*PHRASES] * 5
    assert sum(decision["source"] == "student" for decision in decisions) >= 5

"""Calibrating the tiers against people, and testing `max_error`."""

from datetime import timedelta

from django.utils import timezone

from jevsite.db import writing
from routing.changes import log_change
from routing.configuring.policies import follow_change
from routing.learning.history import (
    History,
    Opinions,
    labelled_cases,
    labelled_history,
    recent_history,
)
from routing.learning.rehearsal import Heard, as_it_stands, hear
from routing.learning.tiers import fit_tier, follow_base_rates, with_shortlists
from routing.learning.worths import current_worths
from routing.loop import restamp
from routing.models import Calibration, Change, Loop
from routing.routes import route_of
from routing.selectors import locked_loop
from routing.stats.hard_labels import FEWEST_VERDICTS
from routing.stats.schedule import GROWTH
from routing.tuning import Basis, ErrorContract, TierTuning, Tuning

MOST_LABELS = 10_000
MOST_RECENT = 10_000
SHIFT_CASES = 500
SHIFT_INTERVAL = timedelta(days=1)


def recalibrate_if_due(*, question_id: int) -> None:
    """Refit after a fifth more labels or a new policy; follow a new student, and the base rates.

    Only a refit derives the student's threshold anew. That also restarts a candidate's shadow,
    so a refit waits a while for one to end.
    """
    loop = Loop.objects.get(pk=question_id)
    route, basis = route_of(loop), _basis(loop)
    tuning, earlier = route.tuning, route.tuning.basis
    labels = labelled_cases(route).filter(pk__gte=tuning.oldest_case)[: 2 * MOST_LABELS].count()
    growth = GROWTH**2 if loop.shadow_id else GROWTH
    if labels >= max(FEWEST_VERDICTS, growth * loop.verdicts_at_calibration):
        _recalibrate(loop, refit=True)
    elif earlier is None or tuning.tuned_at is None:
        if route.policy.max_error:
            _recalibrate(loop, refit=True)
    elif (earlier.policy_version, earlier.period_from) != (basis.policy_version, basis.period_from):
        _recalibrate(loop, refit=True)
    elif earlier != basis or timezone.now() - tuning.tuned_at > SHIFT_INTERVAL:
        _recalibrate(loop, refit=False)


def _recalibrate(seen: Loop, *, refit: bool) -> None:
    tuning, labels = route_of(seen).tuning, seen.verdicts_at_calibration
    if refit:
        labelled = labelled_history(seen, most=MOST_LABELS)
        tuning, labels = _fit_teachers(labelled), len(labelled)
    recent = recent_history(seen, most=MOST_RECENT)
    tuning = _follow_traffic(tuning, recent)
    heard = hear(recent, tuning)
    with writing():
        loop = locked_loop(seen.pk)
        # Whatever overtook this fit has also made the trainer due again.
        if (loop.stamp, _basis(loop)) != (seen.stamp, _basis(seen)):
            return
        loop.verdicts_at_calibration = labels
        _install(loop, tuning, heard, rederive=refit)
        if refit:
            summary = _summary(route_of(loop).tuning, labels)
            log_change(Change.Kind.CALIBRATION, summary, question_id=loop.pk)


def _fit_teachers(history: History) -> Tuning:
    fitted = {slug: fit_tier(history, opinions) for slug, opinions in history.teachers.items()}
    heard = hear(history, Tuning(teachers=fitted))
    teachers = {
        slug: with_shortlists(tier, history, said)
        for (slug, tier), said in zip(fitted.items(), heard.teachers, strict=True)
    }
    full = len(history) == MOST_LABELS
    return Tuning(teachers=teachers, oldest_case=history.cases[-1].pk if full else 0)


def _follow_traffic(tuning: Tuning, recent: History) -> Tuning:
    """Fit the serving student on the sample, which it never trained on, and shift every tier."""

    def shifted(tier: TierTuning, opinions: Opinions) -> TierTuning:
        return follow_base_rates(tier, opinions.raw[opinions.has_probabilities][:SHIFT_CASES])

    student = fit_tier(recent, recent.student)
    student = with_shortlists(student, recent, hear(recent, tuning).student)
    teachers = {slug: shifted(tuning.tier(slug), each) for slug, each in recent.teachers.items()}
    return tuning.model_copy(
        update={"student": shifted(student, recent.student), "teachers": teachers}
    )


def _install(loop: Loop, tuning: Tuning, heard: Heard, *, rederive: bool) -> None:
    """Put a tuning in force. `max_error` comes last: it covers only the very rule it tested."""
    calibration = Calibration.objects.create(
        question_id=loop.pk, tuning=tuning.model_dump(mode="json")
    )
    loop.calibration = calibration
    restamp(loop)
    if rederive:
        follow_change(loop)
    else:
        loop.worths = current_worths(loop)
    final = {"contract": _contract(loop, heard), "basis": _basis(loop), "tuned_at": timezone.now()}
    calibration.tuning = tuning.model_copy(update=final).model_dump(mode="json")
    calibration.save()
    restamp(loop)


def _contract(loop: Loop, heard: Heard) -> ErrorContract | None:
    route = route_of(loop)
    if not route.policy.max_error:
        return None
    return ErrorContract(
        policy_version=route.policy_version,
        student_version=loop.serving.student_version if loop.serving else None,
        **vars(as_it_stands(heard, loop).climb()),
    )


def _basis(loop: Loop) -> Basis:
    route = route_of(loop)
    return Basis(
        policy_version=route.policy_version,
        period_from=loop.period_from,
        certificate=loop.serving_id,
        mode=route.question.mode,
        worths=loop.worths,
    )


def _summary(tuning: Tuning, labels: int) -> str:
    summary = f"Calibrated against {labels:,} labels from people."
    if not tuning.contract:
        return summary
    if rung := tuning.contract.rung:
        return f"{summary} The error limit is proven for about {rung.share:.0%} of cases."
    return f"{summary} The error limit is not proven, so every case goes to a person."

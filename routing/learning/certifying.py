"""Issuing certificates from stored scores. No model runs here.

Every function takes a loop that the caller has locked, and leaves the saving to the caller.
"""

from bisect import bisect_left
from dataclasses import asdict

from routing.changes import log_change
from routing.learning.sample import judge_reuse, scored_sample
from routing.learning.shortcuts import too_risky
from routing.loop import announce_status
from routing.models import Certificate, Change, Loop, Student
from routing.routes import route_of
from routing.stats import schedule
from routing.stats.agreement import Status
from routing.stats.certificate import Evidence, certify, passes_shadow, tighten, weigh

Kind = Certificate.Kind
UNCERTIFIED = (
    "No threshold keeps the student within its budget yet; it tries again with more cases."
)


def nominate(loop: Loop, student: Student) -> None:
    """Put the student in shadow if it is certified to answer more than the serving one."""
    to_beat, serving = _tighten_serving(loop), student_of(loop.serving)
    # One that may have learned from text since erased, or whose surest answers the costs now
    # refuse, yields to any certified successor.
    unfit = serving and (serving.stale_since or too_risky(loop, serving.shortcut_precision))
    if unfit and serving != student:
        to_beat = 0.0
    ids, sample = scored_sample(loop, student.pk)
    evidence = certify(sample, budget=route_of(loop).policy.budget)
    if evidence and evidence.coverage > to_beat:
        loop.shadow = issue(loop, student, evidence, Kind.CANDIDATE)
        loop.shadow_from = ids[-1] + 1
        # At the warm rate, each fresh case would keep a better student waiting for fifty.
        loop.burst_left = max(loop.burst_left, schedule.SHADOW_CASES)
        loop.waiting_for = f"Student {student.version} is in shadow on fresh sampled cases."
    else:
        loop.waiting_for = UNCERTIFIED


def judge_shadow(loop: Loop) -> None:
    """Promote or drop the candidate, once it has run beside enough fresh cases."""
    if not (loop.shadow and (student := student_of(loop.shadow))):
        return
    ids, sample = scored_sample(loop, student.pk)
    fresh = len(ids) - bisect_left(ids, loop.shadow_from)
    if fresh < schedule.SHADOW_CASES:
        return
    threshold, loop.shadow = loop.shadow.threshold, None
    if not passes_shadow(
        sample, fresh=fresh, threshold=threshold, budget=route_of(loop).policy.budget
    ):
        loop.waiting_for = f"Student {student.version} failed in shadow; another will follow."
        return
    evidence = weigh(sample, threshold)
    put_in_service(loop, issue(loop, student, evidence, Kind.PROMOTED))
    summary = f"Student {student.version} serves, certified for {evidence.coverage:.0%} of cases."
    log_change(Change.Kind.PROMOTION, summary, question_id=loop.pk)


def rederive(loop: Loop) -> None:
    """Set the serving threshold afresh for a new policy. If nothing certifies, none serves."""
    judge_reuse(loop)
    loop.shadow, loop.sample_at_certification = None, 0
    if loop.serving and (student := student_of(loop.serving)):
        evidence = certify(scored_sample(loop, student.pk)[1], budget=route_of(loop).policy.budget)
        loop.serving = issue(loop, student, evidence, Kind.REDERIVED) if evidence else None
        loop.waiting_for = UNCERTIFIED


def put_in_service(loop: Loop, certificate: Certificate) -> None:
    loop.serving = certificate
    clear_break(loop)


def clear_break(loop: Loop) -> None:
    if loop.broken_at:
        loop.broken_at = None
        announce_status(loop, Status.INCONCLUSIVE, "Local answers are certified again.")


def issue(loop: Loop, student: Student, evidence: Evidence, kind: Kind) -> Certificate:
    route = route_of(loop)
    return Certificate.objects.create(
        question_id=loop.pk,
        student=student,
        student_version=student.version,
        policy_version=route.policy_version,
        kind=kind,
        budget=route.policy.budget,
        **asdict(evidence),
    )


def student_of(certificate: Certificate | None) -> Student | None:
    if certificate is None or certificate.student_id is None:
        return None
    return Student.objects.defer("artifact").get(pk=certificate.student_id)


def _tighten_serving(loop: Loop) -> float:
    """Hold the serving student to its budget on today's sample, and return its coverage there."""
    if not (loop.serving and (student := student_of(loop.serving))):
        return 0.0
    threshold, budget = loop.serving.threshold, route_of(loop).policy.budget
    evidence = tighten(scored_sample(loop, student.pk)[1], threshold=threshold, budget=budget)
    if evidence is None:
        loop.serving = None
        return 0.0
    if evidence.threshold > threshold:
        loop.serving = issue(loop, student, evidence, Kind.TIGHTENED)
    return evidence.coverage

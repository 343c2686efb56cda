"""Erasing what a case said, while its row stays for the statistics.

People ask for erasure because of what a case holds, or of how it was decided. Dropping such rows
would bias the sample, so the draw and the labels stay, and only what identifies the case goes.
"""

import secrets
from collections.abc import Sequence

from django.db.models import Exists, OuterRef, Value
from django.db.models.functions import MD5, Concat
from django.utils import timezone

from routing.decisions import decide
from routing.erasure.signals import text_erased
from routing.ledger import Ledger
from routing.models import (
    Ask,
    Case,
    CaseText,
    Decision,
    Embedding,
    Loop,
    Referral,
    Source,
    StandingVerdict,
    Student,
)
from routing.routes import route_of

# Small enough that nobody waits long for the question's lock.
BATCH = 200


def erase_text(loop: Loop, cases: Sequence[Case]) -> None:
    """Erase the text of some cases of a locked loop, with all that derives from it."""
    ids, digests = [case.pk for case in cases], {case.digest for case in cases}
    _end_waiting_work(loop, cases)
    CaseText.objects.filter(pk__in=ids).delete()
    Embedding.objects.filter(digest__in=digests).delete()
    StandingVerdict.objects.filter(case__in=ids).delete()
    Case.objects.filter(pk__in=ids).update(idempotency_key="", request_digest="")
    replaced = _replace_digests(loop, digests)
    text_erased.send(Case, question_id=loop.pk, case_ids=ids, digests=replaced)

    loop.erased_at = loop.due_at = now = timezone.now()
    loop.save()
    arrival = min(case.created_at for case in cases)
    taught = Student.objects.filter(question_id=loop.pk, created_at__gte=arrival)
    taught.filter(stale_since=None).update(stale_since=now)


def _end_waiting_work(loop: Loop, cases: Sequence[Case]) -> None:
    """Nobody can answer these cases any more, so callers who still wait are told so."""
    ledger, version = Ledger(), route_of(loop).policy_version
    reason = "The case was erased before it was decided."
    for case in cases:
        if case.status != Case.Status.DECIDED:
            decision = Decision(source=Source.FALLBACK, reason=reason, policy_version=version)
            decide(ledger, case, decision)
            case.save(update_fields=["status", "label", "source"])
    ledger.write()
    Ask.objects.filter(case__in=cases).delete()
    Referral.objects.filter(case__in=cases).delete()
    Case.objects.filter(pk__in=[case.pk for case in cases]).update(awaits_reference=False)


def _replace_digests(loop: Loop, digests: set[str]) -> set[str]:
    """Replace, and return, those that no stored text of the question has any more.

    A digest would confirm a guess at the text. The salt is thrown away, but equal digests stay
    equal, so a certificate still counts each input once.
    """
    cases = Case.objects.filter(question_id=loop.pk)
    with_text = Exists(CaseText.objects.filter(pk=OuterRef("pk")))
    gone = digests - set(
        cases.filter(with_text, digest__in=digests).values_list("digest", flat=True).distinct()
    )
    cases.filter(digest__in=gone).update(digest=MD5(Concat("digest", Value(secrets.token_hex()))))
    return gone

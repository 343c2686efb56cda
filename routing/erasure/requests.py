"""Erasing cases because somebody asked."""

import json
import uuid
from collections.abc import Sequence

from django.db.models import F, QuerySet
from django.utils import timezone

from jevsite.db import writing
from jevsite.errors import Conflict, Refused
from routing.bulk.models import Import, StagedRow
from routing.changes import Author, log_change
from routing.content import check_content
from routing.erasure.text import BATCH, erase_text
from routing.models import Case, Change, Event, Question
from routing.selectors import locked_loop


@writing()
def erase_cases(*, question_id: int, public_ids: Sequence[uuid.UUID], by: Author) -> int:
    """Erase these cases and return how many there were. Their ids then lead nowhere."""
    loop = locked_loop(question_id)
    if not (cases := list(Case.objects.filter(question_id=question_id, public_id__in=public_ids))):
        return 0
    erase_text(loop, cases)
    Event.objects.filter(decision__case__in=cases).delete()
    Event.objects.bulk_create(
        Event(kind=Event.Kind.ERASED, question_id=question_id, data={"id": str(case.public_id)})
        for case in cases
    )
    for case in cases:
        case.public_id, case.external_id = uuid.uuid4(), ""
    Case.objects.bulk_update(cases, ["public_id", "external_id"])
    summary = f"Erased {len(cases)} {'case' if len(cases) == 1 else 'cases'} on request."
    log_change(Change.Kind.DATA, summary, by=by, question_id=question_id)
    return len(cases)


def erase_external_id(*, external_id: str, questions: QuerySet[Question], by: Author) -> int:
    """Erase the cases and staged import rows that have this external_id, and return how many."""
    check_content(external_id, name="external_id")
    if not external_id:
        raise Refused("external_id is empty.")
    # Rows move from staged to cases, so erasing in that order misses none.
    erased = _erase_staged(external_id, Import.objects.filter(question__in=questions), by)
    # The second condition repeats the index's own, which SQLite needs in order to use it.
    found = Case.objects.filter(external_id=external_id, external_id__gt="")
    allowed = set(questions.values_list("pk", flat=True))
    by_question: dict[int, list[uuid.UUID]] = {}
    for question_id, public_id in found.values_list("question_id", "public_id"):
        if question_id in allowed:
            by_question.setdefault(question_id, []).append(public_id)
    for question_id, ids in by_question.items():
        for start in range(0, len(ids), BATCH):
            batch = ids[start : start + BATCH]
            erased += erase_cases(question_id=question_id, public_ids=batch, by=by)
    return erased


def _erase_staged(external_id: str, imports: QuerySet[Import], by: Author) -> int:
    if imports.filter(status=Import.Status.READING).exists():
        raise Conflict("A file that may hold this external_id is being read. Try again shortly.")
    erased, quoted = 0, json.dumps(external_id, ensure_ascii=False)
    for source in imports:
        mentions = source.rows.filter(values_json__contains=quoted)
        if ids := [row.pk for row in mentions if row.values.get("external_id") == external_id]:
            with writing():
                locked_loop(source.question_id)
                count = StagedRow.objects.filter(pk__in=ids).delete()[0]
                # Ending the lease makes a worker that has already read the row start again.
                imports.filter(pk=source.pk).update(
                    new=F("new") - count, leased_until=timezone.now()
                )
                summary = f"Erased {count} of the rows of {source} on request."
                log_change(Change.Kind.DATA, summary, by=by, question_id=source.question_id)
            erased += count
    return erased

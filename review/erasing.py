"""The queue's part in erasing a case."""

from collections.abc import Collection
from typing import Any

from django.db.models import OuterRef
from django.utils import timezone

from review.models import Item, Lease, Verdict
from routing.models import Case


def erase_reviews(
    *, question_id: int, case_ids: Collection[int], digests: Collection[str], **_: Any
) -> None:
    """Blank the notes, which may quote the case, and take it off the queue. Labels stay."""
    items = Item.objects.filter(case__in=case_ids)
    Verdict.objects.filter(item__in=items).exclude(note="").update(note="")
    items.filter(state__in=[*Item.UNFINISHED, Item.State.GOLD]).update(
        state=Item.State.DROPPED, assignee=None, expires_at=None, spot_until=None
    )
    Lease.objects.filter(item__in=items, state=Lease.State.HELD).update(expires_at=timezone.now())

    copies = Item.objects.filter(digest__in=digests, question_id=question_id)
    replacement = Case.objects.filter(items=OuterRef("item")).values("digest")
    Lease.objects.filter(item__in=copies).update(digest=replacement)
    copies.update(digest=Case.objects.filter(pk=OuterRef("case")).values("digest"))

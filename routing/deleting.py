"""Deleting more rows than one transaction should hold."""

from django.db.models import QuerySet

from jevsite.db import writing


def delete_slowly(rows: QuerySet, *, batch: int = 2000) -> None:
    """Delete in short transactions, so that others get to write in between."""
    while ids := list(rows.order_by().values_list("pk", flat=True)[:batch]):
        with writing(flush=False):
            rows.model.objects.filter(pk__in=ids).delete()

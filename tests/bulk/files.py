from routing.bulk.tasks import advance_imports
from routing.models import Case


def work_off():
    """Run the job that checks uploads and feeds imports."""
    advance_imports.run()


def texts():
    return [case.text.state for case in Case.objects.select_related("text").order_by("pk")]


def numbered(count, *, header="text", row="Case {}"):
    return "\n".join([header, *(row.format(number) for number in range(count))])

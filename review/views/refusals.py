from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm

from jevsite.errors import Refused


@contextmanager
def shown_on(form: BaseForm) -> Iterator[None]:
    """Turn a service's refusal into an error on the form that asked for it."""
    try:
        yield
    except Refused as error:
        form.add_error(None, str(error))

"""Adding people. There is no default password: each one is generated and shown once."""

import secrets

from django.core.exceptions import ValidationError

from jevsite.accounts.models import User
from jevsite.errors import Refused


def create_person(*, username: str, role: str, email: str = "") -> tuple[User, str]:
    """Return the new user and their password."""
    password = secrets.token_hex(8)
    user = User(username=username, role=role, email=email)
    user.set_password(password)
    try:
        user.full_clean()
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from None
    user.save()
    return user, password

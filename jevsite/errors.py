"""Errors that a user can act on. Their messages name the cause and are shown as they are."""


class Refused(Exception):
    """The input is wrong. Nothing was written."""

    code = "invalid"
    status = 400


class TooLarge(Refused):
    code = "too_large"
    status = 413


class Conflict(Refused):
    """The input clashes with something stored."""

    code = "conflict"
    status = 409

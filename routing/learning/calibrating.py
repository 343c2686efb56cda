"""Calibrating the tiers against people."""


def recalibrate_if_due(*, question_id: int) -> None:
    """Every tier is taken at its word."""

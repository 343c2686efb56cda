"""How many cases people also answer blind, to measure accuracy."""

EARLY_RATE = 0.1
EARLY_CHECKS = 200
STEADY_RATE = 0.01


def spot_check_rate(done: int) -> float:
    """Return the draw below which a sampled case is a spot check, once `done` have been made."""
    return EARLY_RATE if done < EARLY_CHECKS else STEADY_RATE

"""Measurements behind the published figures. Run each with `python -m benchmarks.NAME`."""

"""Telling services what changed: signed webhooks, and a feed for those that poll."""

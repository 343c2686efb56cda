"""Removing data: on request, by a question's retention rule, and what nothing reads any more."""

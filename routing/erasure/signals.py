from django.dispatch import Signal

# For the apps that `routing` may not import. Sent inside the transaction, with `question_id`,
# `case_ids` and the `digests` that were replaced.
text_erased = Signal()

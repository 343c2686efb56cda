"""The cases that a student learns from."""

from collections.abc import Sequence

import numpy as np
from django.db.models import F, Q, QuerySet
from numpy.typing import NDArray

from routing.learning.embeddings import read_cases
from routing.learning.sample import reserved_cases
from routing.models import Answer, Case, Loop
from routing.routes import Route, route_of
from routing.student.encoder import Encoder
from routing.student.fitting import Examples
from routing.student.text import flatten

MOST_EXAMPLES = 100_000


def training_cases(loop: Loop) -> QuerySet[Case]:
    """Return the labelled cases that may train: none that certifies, or is identical to one."""
    labels = route_of(loop).labels
    taught = Q(reference__in=labels, reference_trains=True, pk__gte=loop.labels_from)
    labelled = Q(outcome__in=labels) | Q(verdict__in=labels) | taught
    cases = Case.objects.filter(labelled, question_id=loop.pk)
    return cases.exclude(digest__in=reserved_cases(loop).values("digest"))


def training_labels(loop: Loop) -> dict[int, str]:
    """Return a label by case id for the newest distinct inputs, oldest first.

    The highest authority wins: outcome, then verdict, then teacher; among equals, the latest.
    """
    labels = set(route_of(loop).labels)
    rows = training_cases(loop).values_list("pk", "digest", "outcome", "verdict", "reference")
    best: dict[str, tuple[int, int, str]] = {}
    for pk, digest, *said in rows.order_by("-pk").iterator():
        rank, label = next((rank, label) for rank, label in enumerate(said) if label in labels)
        if rank < best.get(digest, (len(said),))[0]:
            best[digest] = rank, pk, label
        if len(best) == MOST_EXAMPLES:
            break
    return dict(sorted((pk, label) for _, pk, label in best.values()))


def training_examples(loop: Loop, encoder: Encoder) -> Examples | None:
    route, labels = route_of(loop), training_labels(loop)
    if not (rows := list(read_cases(list(labels), encoder))):
        return None
    ids, texts, embeddings = zip(*rows, strict=True)
    indices = np.array([route.labels.index(labels[pk]) for pk in ids])
    return Examples(texts, np.array(embeddings), indices, _soft_labels(route, ids, indices))


def _soft_labels(
    route: Route, ids: Sequence[int], indices: NDArray[np.intp]
) -> NDArray[np.float32]:
    """Return the probabilities of the teacher that gave each label. People's labels are certain."""
    soft = np.eye(len(route.labels), dtype=np.float32)[indices]
    if route.policy.cutoff is not None:
        # The label is then the side of the cut-off, which need not be the likelier one.
        return soft
    rows = {pk: row for row, pk in enumerate(ids)}
    answers = Answer.objects.filter(
        case__question_id=route.question.pk,
        case__pk__range=(ids[0], ids[-1]),
        case__verdict="",
        case__outcome="",
        teacher__in=[teacher for teacher in route.teachers if teacher.spec.trains],
        label=F("case__reference"),
        probabilities__isnull=False,
    )
    for pk, probabilities in answers.order_by("pk").values_list("case", "probabilities").iterator():
        if probabilities and pk in rows:
            soft[rows[pk]] = route.vector(probabilities)
    return soft


def descriptions(route: Route, encoder: Encoder) -> Examples:
    """Return one example for each option: its description, or else its name."""
    texts = [flatten(text or key.replace("_", " ")) for key, text in route.prompt.options.items()]
    embeddings = np.array([encoder.encode(text) for text in texts])
    return Examples(texts, embeddings, np.arange(len(texts)))

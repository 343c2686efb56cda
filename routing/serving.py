"""Running the encoder and stored students in this process."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import cached_property, lru_cache
from uuid import UUID

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from routing.content import digest_of
from routing.models import Student
from routing.stats.certificate import NEVER
from routing.student import model
from routing.student.encoder import Encoder, EncoderUnavailable, load_encoder
from routing.student.text import flatten
from routing.teachers.base import Content

logger = logging.getLogger(__name__)

DOWNLOAD_RETRY = timedelta(minutes=5)
MOST_LOADED = 128

_downloading = threading.Lock()


def warm_encoder() -> None:
    """Load the encoder, downloading it if need be. After a failure, hold off for a while."""
    if not _downloading.acquire(blocking=False):
        return
    try:
        load_encoder(settings.ENCODER)
    except EncoderUnavailable as error:
        logger.warning("%s Cases go to the teachers meanwhile.", error)
        time.sleep(DOWNLOAD_RETRY.total_seconds())
    finally:
        _downloading.release()


def ready_encoder() -> Encoder | None:
    """Return the encoder if that takes no download. No caller waits for one."""
    try:
        return load_encoder(settings.ENCODER, download=False)
    except EncoderUnavailable:
        threading.Thread(target=warm_encoder, daemon=True).start()
        return None


class Reading:
    """One state as models read it. It is encoded at most once, however many questions ask."""

    def __init__(self, state: Content) -> None:
        self.state = state
        self.digest = digest_of(state)
        self.encoded: NDArray[np.float16] | None = None

    @cached_property
    def text(self) -> str:
        return flatten(self.state)

    def encode(self, encoder: Encoder) -> NDArray[np.float16]:
        if self.encoded is None:
            self.encoded = encoder.encode(self.text)
        return self.encoded


def predict(
    fitted: model.Student, texts: Sequence[str], embeddings: Callable[[], NDArray[np.float16]]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return probabilities in the student's own order, and confidences, `NEVER` for novel inputs.

    Live cases and the sample both come through here, so the certificate covers the shortcut.
    `embeddings` is called only if that leaves some text unanswered.
    """
    predictions = fitted.answer(texts, embeddings)
    return predictions.probabilities, np.where(predictions.novel, NEVER, predictions.confidence)


def load_student(student: Student) -> model.Student:
    artifact = Student.objects.values_list("artifact", flat=True).get(pk=student.pk)
    return model.Student.from_bytes(bytes(artifact))


def serving_student(student: Student) -> model.Student:
    """Return the student loaded, and keep it in memory in place of its question's last."""
    place = _place(student.question_id)
    if (fitted := place.get(student.stamp)) is None:
        place.clear()
        fitted = place[student.stamp] = load_student(student)
    return fitted


@lru_cache(MOST_LOADED)
def _place(question_id: int) -> dict[UUID, model.Student]:
    return {}

import random

import pytest

from review import admission


@pytest.fixture(autouse=True)
def seeded_turns(db, monkeypatch):
    monkeypatch.setattr(admission, "draws", random.Random(0))

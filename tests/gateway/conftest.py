import pytest

from tests.gateway.support import Jev


@pytest.fixture
def jev(db):
    return Jev()

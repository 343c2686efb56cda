import pytest

from tests.cascade import declare


@pytest.fixture
def question(db, teacher):
    return declare(teacher=teacher)


@pytest.fixture
def auditor(client, person):
    client.force_login(person("auditor"))
    return client

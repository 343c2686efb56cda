import pytest
from django.test import Client


@pytest.fixture
def signed_in(person):
    """Make a browser-less client for a role: `signed_in("lead")`."""

    def make(role, username=None):
        client = Client()
        client.force_login(person(role, username))
        return client

    return make


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")

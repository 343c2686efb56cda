import os
import socket

import pytest

from routing.webhooks.endpoints import add_endpoint
from tests.cascade import declare
from tests.webhooks.receiver import Receiver


@pytest.fixture(autouse=True)
def names(monkeypatch):
    """Stand in for DNS: `names[name]` lists addresses, and no look-up leaves the process."""
    names = {"127.0.0.1": ["127.0.0.1"]}

    def resolve(host, port, *_, **__):
        if (host := host.decode() if isinstance(host, bytes) else host) not in names:
            raise socket.gaierror
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (each, port)) for each in names[host]]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    return names


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def endpoint(db, settings, teacher, receiver):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    declare(teacher=teacher)
    endpoint = add_endpoint(url=f"{receiver.url}/hook?token=t", by="test")
    receiver.secret = endpoint.secret
    return endpoint

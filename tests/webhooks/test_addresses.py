import ssl
import subprocess
from base64 import b64encode
from ipaddress import ip_address

import pytest

from jevsite.errors import Refused
from routing import outbound
from routing.webhooks import addresses
from routing.webhooks.addresses import is_public, parse_url
from routing.webhooks.endpoints import add_endpoint, send_test
from routing.webhooks.models import Delivery, Endpoint
from tests.loopback import LoopbackServer, Response
from tests.servers import program
from tests.webhooks.receiver import send_due

PRIVATE = """127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 224.0.0.1
255.255.255.255 168.63.129.16 192.0.0.192 :: ::1 fe80::1 fec0::1 fd00::1 ff02::1 ::ffff:10.0.0.1
::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1:: 2001::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses_are_known_however_they_are_wrapped(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800::1", "64:ff9b::5db8:d70e"])
def test_public_addresses_pass(address):
    assert is_public(ip_address(address))


@pytest.mark.parametrize(
    "url",
    [
        *("", "hooks.test", "ftp://a.test/", "http://", "http://u:p@a.test/", "http://a b/"),
        *("http://a.test:0", "http://a.test:70000", "http://a..test", "http://a.test/\0"),
        *("http://[::1", "http://a.test/\ud800", f"http://a.test/{'x' * 2000}"),
    ],
    ids=lambda url: ascii(url[:30]),
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(Refused, match="The URL must"):
        parse_url(url)


def test_a_name_with_a_private_address_is_refused_and_the_setting_named(db, names, receiver):
    names["hooks.test"] = ["127.0.0.1"]
    with pytest.raises(Refused, match=r"127\.0\.0\.1.*JEVSITE_ALLOW_PRIVATE_WEBHOOKS"):
        add_endpoint(url=f"http://hooks.test:{receiver.port}/", by="test")
    assert not Endpoint.objects.exists()


def test_the_address_is_checked_again_when_sending(endpoint, receiver, api, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    api.submit("Refund me")
    send_due()
    assert "JEVSITE_ALLOW_PRIVATE_WEBHOOKS" in Delivery.objects.get().result
    assert not receiver.requests


def test_a_signed_url_is_called_as_it_was_written(endpoint, receiver):
    endpoint.url = f"{receiver.url}/a%2Fb/é?path=%2Frun&sig=x%2By%3d"
    assert send_test(endpoint=endpoint).delivered
    assert receiver.requests[0].path == "/a%2Fb/%C3%A9?path=%2Frun&sig=x%2By%3d"


def test_rounds_share_a_connection(endpoint, receiver):
    assert all(send_test(endpoint=endpoint).delivered for _ in range(3))
    assert len({request.client_port for request in receiver.requests}) == 1


def test_a_redirect_is_not_followed(endpoint, receiver):
    receiver.reply = lambda _: Response(status=307, headers={"Location": f"{receiver.url}/else"})
    assert "Redirects are not followed" in send_test(endpoint=endpoint).result
    assert len(receiver.requests) == 1


@pytest.fixture
def named(db, names, receiver, monkeypatch):
    """Make an endpoint under a name, with loopback playing the public internet."""
    monkeypatch.setattr(addresses, "is_public", lambda address: address.is_loopback)
    names["hooks.test"] = ["127.0.0.1"]

    def add(scheme):
        endpoint = add_endpoint(url=f"{scheme}://hooks.test:{receiver.port}/in", by="test")
        receiver.secret = endpoint.secret
        return endpoint

    return add


def test_the_connection_goes_to_the_address_that_was_checked(named, names, receiver, monkeypatch):
    endpoint = named("http")
    # The name stops resolving the moment that it has been checked.
    monkeypatch.setattr(addresses, "is_public", lambda _: names.pop("hooks.test"))
    assert send_test(endpoint=endpoint).delivered
    assert receiver.requests[0].headers["Host"] == f"hooks.test:{receiver.port}"
    assert "DNS has no address" in send_test(endpoint=endpoint).result


def test_the_proxy_is_used_unless_no_proxy_names_the_receiver(named, receiver, monkeypatch):
    endpoint = named("http")
    with LoopbackServer(lambda _: Response()) as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert send_test(endpoint=endpoint).delivered
        monkeypatch.setenv("NO_PROXY", "hooks.test")
        assert send_test(endpoint=endpoint).delivered
    assert [request.path for request in proxy.requests] == [f"{receiver.url}/in"]
    assert len(receiver.events) == 1


def test_a_proxy_gets_its_password_with_every_call(named, monkeypatch):
    endpoint = named("http")
    with LoopbackServer(lambda _: Response()) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"me:p%40ss@127.0.0.1:{proxy.port}")
        assert all(send_test(endpoint=endpoint).delivered for _ in range(2))
        monkeypatch.setenv("HTTP_PROXY", f"socks5://127.0.0.1:{proxy.port}")
        assert "not usable" in send_test(endpoint=endpoint).result
    passwords = [request.headers["Proxy-Authorization"] for request in proxy.requests]
    assert passwords == [f"Basic {b64encode(b'me:p@ss').decode()}"] * 2


def test_tls_is_verified_for_the_name_against_ssl_cert_file(
    named, receiver, monkeypatch, tmp_path, request
):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=hooks.test"
    files = ["-addext", "subjectAltName=DNS:hooks.test", "-out", certificate, "-keyout", key]
    subprocess.run([program("openssl"), *options.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    receiver._server.socket = context.wrap_socket(receiver._server.socket, server_side=True)
    endpoint = named("https")
    assert "not trusted" in send_test(endpoint=endpoint).result

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    outbound._authorities.cache_clear()
    request.addfinalizer(outbound._authorities.cache_clear)
    assert send_test(endpoint=endpoint).delivered

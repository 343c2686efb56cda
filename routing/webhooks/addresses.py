"""Which addresses a webhook may reach. Without this, a URL would be a way into our own network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2
from django.conf import settings

from jevsite.errors import Refused

UNICAST_V6 = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")
# Cloud platforms serve their hosts here, though the standard library may call them global.
PLATFORM_NETWORKS = [ip_network("168.63.129.16/32"), ip_network("192.0.0.0/24")]


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        platform = any(address in network for network in PLATFORM_NETWORKS)
        return address.is_global and not address.is_multicast and not platform
    if address in NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if inner := address.ipv4_mapped or address.sixtofour:
        return is_public(inner)
    return address in UNICAST_V6 and address.is_global


def parse_url(url: str) -> httpx2.URL:
    refusal = Refused("The URL must be http:// or https://, then a host, and at most 2,000 long.")
    try:
        parsed = httpx2.URL(url)
        # The parser percent-encodes characters that no host name can have.
        has_host = parsed.host and "%" not in parsed.host
        parsed.raw_host.decode().encode("idna")
    except (httpx2.InvalidURL, UnicodeError):
        raise refusal from None
    has_port = parsed.port is None or 0 < parsed.port < 2**16
    if not (parsed.scheme in ("http", "https") and has_host and has_port and len(url) <= 2000):
        raise refusal
    if parsed.userinfo:
        raise Refused("The URL must hold no user or password. Check the signature instead.")
    return parsed


def checked_hosts(url: httpx2.URL) -> list[str]:
    """Return what to connect to: the addresses just checked, which DNS can no longer change.

    Raises `Refused` if any is private, and `socket.gaierror` if the name has none.
    """
    name = url.raw_host.decode()
    if settings.ALLOW_PRIVATE_WEBHOOKS:
        return [name]
    found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(address[0]) for *_, address in found))
    for address in addresses:
        if not is_public(ip_address(address)):
            subject = name if name == address else f"{name} ({address})"
            raise Refused(
                f"{subject} is a private address. "
                "The operator can allow those with JEVSITE_ALLOW_PRIVATE_WEBHOOKS=true."
            )
    return addresses

"""Which addresses a webhook may reach. Without this, a URL would be a way into our own network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings
from yarl import URL

from jevsite.errors import Refused
from routing.outbound import parse_address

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


def parse_url(url: str) -> URL:
    if len(url) > 2000 or not (parsed := parse_address(url)):
        raise Refused("The URL must be http:// or https://, then a host, and at most 2,000 long.")
    if "@" in parsed.raw_authority:
        raise Refused("The URL must hold no user or password. Check the signature instead.")
    return parsed


def checked_hosts(url: URL) -> list[str]:
    """Return what to connect to: the addresses just checked, which DNS can no longer change.

    Raises `Refused` if any is private, and `socket.gaierror` if the name has none.
    """
    name = str(url.raw_host)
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

"""Where a request comes from. Anyone can send a header, so only those of the owner's proxies count."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network

from flask import request

from threadseek.search.web.site import current_site

HOUSEHOLD_BITS = 64  # one IPv6 customer has at least this network


def from_proxy() -> bool:
    return _is_proxy(_address(request.remote_addr or ""))


def client_name() -> str:
    """What limits are counted by: the nearest address that is not a proxy's."""
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.remote_addr or ""]
    client = next((address for address in map(_address, reversed(hops)) if not _is_proxy(address)), None)
    if isinstance(client, IPv6Address):
        return str(IPv6Network((int(client), HOUSEHOLD_BITS), strict=False))
    return str(client)


def _is_proxy(address: IPv4Address | IPv6Address | None) -> bool:
    proxies = current_site().settings.site.proxies
    return address is not None and any(address in ip_network(proxy.strip(), False) for proxy in proxies)


def _address(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address

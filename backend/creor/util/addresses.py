"""Decides which proxy, if any, the user's environment names for an address."""

import ipaddress
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str) -> str | None:
    """Return the URL of the proxy that HTTPS_PROXY and its like name, unless NO_PROXY objects.

    A server on the user's own computer never gets one, because a proxy could not reach it.
    """
    parts = urlsplit(url)
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or is_loopback(url):
        return None
    # urllib knows the names and domains in NO_PROXY, but neither wildcards nor ranges.
    if proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    exceptions = proxies.get("no", "").replace(",", " ").split()
    if any(_covers(entry, parts.hostname or "") for entry in exceptions):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    return proxy.replace("socks://", "socks5://", 1)  # GNOME's settings leave out the version.


def _covers(entry: str, host: str) -> bool:
    if entry.startswith("*"):
        return host.endswith(entry.removeprefix("*").lower())
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    except ValueError:  # The entry or the host is a name.
        return False

"""Who may call: the holder of a key or, where there are no keys, anything but another site's web page."""

import ipaddress
from contextlib import suppress
from hmac import compare_digest

from oddsmith.api.settings import Settings
from oddsmith.errors import Forbidden, Unauthorized

PUBLIC_PATHS = frozenset({"/", "/health", "/docs", "/openapi.json"})
PUBLIC_FOLDERS = ("/static/", "/docs/")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        return ipaddress.ip_address(host)
    return None


def is_loopback(host: str) -> bool:
    address = _address(host)
    return address.is_loopback if address else host == "localhost"


class Access:
    def __init__(self, settings: Settings) -> None:
        self._keys: list[tuple[bytes, str | None]] = [(key.encode(), None) for key in settings.predict_keys]
        self._keys += [(key.encode(), name) for key, name in settings.names_of_keys().items()]
        self._hosts = {host.lower() for host in settings.allowed_hosts}
        self._origins = {origin.encode() for origin in settings.cors_origins}
        self._any_address = not is_loopback(settings.host)
        self._last_host = b""

    def check(self, headers: dict[bytes, bytes], path: str, predicting: bool) -> str | None:
        """Gives the name of a key with full access."""
        if not self._keys:
            host = headers.get(b"host", b"")
            if host and host != self._last_host:  # A browser always sends one, and a load balancer may not.
                self._check_host(host)
            if b"origin" in headers:
                self._check_origin(headers[b"origin"], host)
        elif predicting or not (path in PUBLIC_PATHS or path.startswith(PUBLIC_FOLDERS)):
            return self._check_key(headers.get(b"authorization", b""), predicting)
        return None

    def _check_key(self, authorization: bytes, predicting: bool) -> str | None:
        scheme, _, sent = authorization.partition(b" ")
        if scheme.lower() != b"bearer":
            raise Unauthorized("This service needs a key. Send it as the header `Authorization: Bearer KEY`.")
        known, caller = False, None
        for key, name in self._keys:  # Every key is compared, in a time that depends only on what was sent.
            if compare_digest(key, sent.lstrip()):
                known, caller = True, name
        if not known:
            raise Unauthorized("The key in the Authorization header is not one of this service's.")
        if not (caller or predicting):
            raise Forbidden("This key may only predict. Use one of ODDSMITH_API_KEYS for other calls.")
        return caller

    def _check_host(self, header: bytes) -> None:
        """A page can point a name of its own at this machine, and then read the answers. It cannot forge the name."""
        text = header.decode("latin-1").lower()
        host = text[1:].partition("]")[0] if text.startswith("[") else text.partition(":")[0]
        if not (is_loopback(host) or host in self._hosts or (self._any_address and _address(host))):
            raise Forbidden(
                "Without keys, the service answers only to localhost. "
                "Set ODDSMITH_API_KEYS, or list this host's name in ODDSMITH_ALLOWED_HOSTS."
            )
        self._last_host = header

    def _check_origin(self, origin: bytes, host: bytes) -> None:
        if origin not in self._origins and (not host or origin.partition(b"://")[2].lower() != host.lower()):
            raise Forbidden(
                "Without keys, the service refuses calls from other sites' pages. "
                "Call it from a server, or list the site in ODDSMITH_CORS_ORIGINS."
            )

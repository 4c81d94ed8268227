"""How to reach a server."""

import getpass
import ipaddress
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypedDict

import grpc

from orrery._parameters import Real, real
from orrery.errors import InvalidArgument

File = str | os.PathLike[str]
# One server; or several of one store, as a list or with commas between them.
Addresses = str | Sequence[str]


class Options(TypedDict, total=False):
    """The keywords of `connect`. Any of the other TLS options turns `tls` on too."""

    tls: bool
    tls_ca: File | None  # PEM: the authorities to trust. Default: ORRERY_TLS_CA, or gRPC's own.
    tls_cert: File | None  # PEM, for mutual TLS. Default: ORRERY_TLS_CERT.
    tls_key: File | None  # Default: ORRERY_TLS_KEY.
    tls_server_name: str | None  # The name in the server's certificate, if not the host's.
    token: str | None  # Default: ORRERY_TOKEN.
    token_file: File | None  # Default: ORRERY_TOKEN_FILE.
    allow_plaintext_token: bool  # Lets a token go to another machine without TLS.
    user: str | None  # Who calls, on a server without authentication. Default: the login name.
    reconnect: Real  # Seconds to keep trying a server that went away. Default: 600.


@dataclass(frozen=True, repr=False)  # It holds the token.
class Route:
    address: str
    target: str  # As gRPC takes it.
    credentials: grpc.ChannelCredentials | None
    arguments: list[tuple[str, int | str]]
    metadata: tuple[tuple[str, str | bytes], ...]
    reconnect: float
    others: tuple["Route", ...] = ()  # Further servers of the same store.


_ADDRESS = re.compile(
    r"(?:(?P<scheme>grpcs?|https?)://)?(?P<host>[\w.-]+|\[[\w:.%]+\])(?::(?P<port>\d{1,5}))?/?",
    re.ASCII,
)


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return host.lower() == "localhost"
    return address.is_loopback or address.is_unspecified


def _parse(address: str) -> tuple[str, bool, bool]:
    """gRPC's name for an address, whether it is on this machine, and whether it asks for TLS."""
    if isinstance(address, str) and address.startswith("unix:"):
        return address, True, False
    parts = _ADDRESS.fullmatch(address) if isinstance(address, str) else None
    port = int(parts["port"] or 50051) if parts else 0
    if not parts or not 0 < port < 65536:
        raise InvalidArgument(f"address: is {address!r}; write HOST:PORT, [IPV6]:PORT or unix:PATH")
    tls = parts["scheme"] in ("grpcs", "https")
    return f"dns:///{parts['host']}:{port}", _is_loopback(parts["host"]), tls


def _read(name: str, path: File) -> bytes:
    try:
        return Path(path).expanduser().read_bytes()
    except OSError as error:
        raise InvalidArgument(f"{name}: cannot read {path}: {error.strerror}") from None


def _pem(name: str, path: File | None, label: str) -> bytes | None:
    # gRPC reports a file that is no PEM only as a failed handshake.
    path = path or os.environ.get(f"ORRERY_{name.upper()}")
    text = _read(name, path) if path else None
    if text is not None and f"{label}-----".encode() not in text:
        raise InvalidArgument(f"{name}: {path} holds no {label} in PEM format")
    return text


def _token(options: Options) -> str:
    token, path = options.get("token"), options.get("token_file")
    if not token and not path:
        token, path = os.environ.get("ORRERY_TOKEN"), os.environ.get("ORRERY_TOKEN_FILE")
    if not token and path:
        token = _read("token_file", path).decode(errors="replace").strip()
        if not token:
            raise InvalidArgument(f"token_file: {path} holds no token")
    if token and not re.fullmatch(r"[!-~]+", token):
        raise InvalidArgument("token: holds a space or a character outside ASCII; give it alone")
    return token or ""


def _login_name() -> str:
    try:
        import pwd

        return pwd.getpwuid(os.geteuid()).pw_name  # As the command line does.
    except ImportError:
        return getpass.getuser()
    except KeyError:
        return "local"


def check_names(options: Options) -> None:
    for name in options.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise InvalidArgument(f"{name}: is no option of connect; there are {known}")


def _route(address: str, target: str, local: bool, options: Options) -> Route:
    arguments: list[tuple[str, int | str]] = [
        ("grpc.keepalive_time_ms", 45_000),
        ("grpc.keepalive_timeout_ms", 20_000),
        ("grpc.http2.max_pings_without_data", 0),
        ("grpc.initial_reconnect_backoff_ms", 200),
        ("grpc.max_reconnect_backoff_ms", 2_000),
        ("grpc.use_local_subchannel_pool", 1),
        # Its own retries would keep a copy of what is sent.
        ("grpc.enable_retries", 0),
        ("grpc.enable_http_proxy", int(not local)),
        ("grpc.primary_user_agent", "orrery-python"),
    ]
    user = (options.get("user") or _login_name()).encode(errors="replace")
    metadata = (("orrery-user-bin", user),)
    reconnect = real("reconnect", options.get("reconnect", 600), "s", None)
    return Route(address, target, None, arguments, metadata, reconnect)


def private_route(address: str, options: Options) -> Route:
    # Nothing would start it again.
    return _route(address, address, True, {"user": options.get("user"), "reconnect": 0})


def find_route(address: Addresses, options: Options) -> Route:
    addresses: list[Any] = list(address) if isinstance(address, list | tuple) else []
    if isinstance(address, str):  # A socket's path may hold commas.
        addresses = re.findall(r", *(unix:.*?(?=,unix:|$)|[^,]*)", f",{address}")
    first, *others = (_find_one(one, options) for one in addresses or [address])
    return replace(first, others=tuple(others))


def _find_one(address: str, options: Options) -> Route:
    target, local, tls = _parse(address)
    authority = _pem("tls_ca", options.get("tls_ca"), "CERTIFICATE")
    certificate = _pem("tls_cert", options.get("tls_cert"), "CERTIFICATE")
    key = _pem("tls_key", options.get("tls_key"), "PRIVATE KEY")
    if bool(certificate) != bool(key):
        raise InvalidArgument("mutual TLS needs both tls_cert and tls_key")
    server_name = options.get("tls_server_name")
    tls = bool(tls or options.get("tls") or authority or certificate or server_name)
    token = _token(options)
    if token and not (tls or local or options.get("allow_plaintext_token")):
        raise InvalidArgument(
            f"token: would travel to {address} unencrypted; pass tls=True, or "
            "allow_plaintext_token=True on a network you trust"
        )
    bare = _route(address, target, local, options)
    return Route(
        address,
        target,
        grpc.ssl_channel_credentials(authority, key, certificate) if tls else None,
        bare.arguments + ([("grpc.ssl_target_name_override", server_name)] if server_name else []),
        bare.metadata + ((("authorization", f"Bearer {token}"),) if token else ()),
        bare.reconnect,
    )

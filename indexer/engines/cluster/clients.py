"""The two official clients behind one function, with the address and credentials from the settings.

Each client refuses the other's server. Only the one in use is imported, as that takes a while.
"""

import ssl
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from threadseek.forum.errors import EngineError
from threadseek.forum.settings import ClusterSettings

CONNECTIONS_A_NODE = 16
JSON, JSON_LINES = "application/json", "application/x-ndjson"
DEFAULT_PORTS = {"http": 80, "https": 443}

# Takes the method, the path, the body and its type. Returns the status and the decoded reply.
Send = Callable[[str, str, bytes | None, str], tuple[int, Any]]


class NoReplyError(Exception):
    """The node could not be reached, or dropped the connection."""


class SlowReplyError(Exception):
    pass


class UntrustedError(Exception):
    """The TLS handshake failed."""


class OtherProductError(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Access:
    nodes: list[str]  # without credentials, so that messages may show them
    headers: dict[str, str] = field(repr=False)
    tls: ssl.SSLContext | None
    timeout_seconds: int


def read_access(settings: ClusterSettings) -> Access:
    nodes, schemes = [], set()
    username, password = settings.username, settings.password
    try:
        for written in settings.url.replace(",", " ").split():
            parts = urlsplit(written)
            if not parts.hostname or parts.query or parts.fragment or "@" in parts.path:
                raise ValueError
            host = f"[{parts.hostname}]" if ":" in parts.hostname else parts.hostname
            port = parts.port or DEFAULT_PORTS[parts.scheme]
            nodes.append(f"{parts.scheme}://{host}:{port}{parts.path.rstrip('/')}")
            schemes.add(parts.scheme)
            username = username or unquote(parts.username or "")
            password = password or unquote(parts.password or "")
        (scheme,) = schemes
    except (ValueError, KeyError):
        raise EngineError(  # the address is not repeated, since it may hold a password
            "The setting elasticsearch.url must be an address such as https://localhost:9200, or several "
            "with the same scheme, separated by commas. Put a password in elasticsearch.password."
        ) from None
    headers = _authorization(settings.api_key.strip(), username, password)
    return Access(
        nodes, headers, _tls(settings.ca_certs) if scheme == "https" else None, settings.timeout_seconds
    )


def _authorization(api_key: str, username: str, password: str) -> dict[str, str]:
    if api_key and username:
        raise EngineError("Set elasticsearch.api_key or elasticsearch.username, not both.")
    if password and not username:
        raise EngineError("The setting elasticsearch.password needs elasticsearch.username.")
    if api_key:
        if not (api_key.isascii() and api_key.isprintable()):
            raise EngineError("The setting elasticsearch.api_key holds characters that no key has.")
        encoded = b64encode(api_key.encode()).decode() if ":" in api_key else api_key
        return {"authorization": f"ApiKey {encoded}"}
    if username:
        return {"authorization": "Basic " + b64encode(f"{username}:{password}".encode()).decode()}
    return {}


def _tls(ca_certs: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=Path(ca_certs).expanduser() if ca_certs else None)
    except OSError as error:
        raise EngineError(
            f"elasticsearch.ca_certs: {ca_certs} is not a readable PEM file ({error})."
        ) from error
    # Python 3.13 demands a key usage extension, which the authority that Elasticsearch generates may lack.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


def elasticsearch_client(access: Access) -> Send:
    import elasticsearch

    class Serializer(elasticsearch.JsonSerializer):
        def json_loads(self, data: bytes) -> Any:
            return msgspec.json.decode(data)

    tls: dict[str, Any] = {"ssl_context": access.tls} if access.tls else {}
    client = elasticsearch.Elasticsearch(
        access.nodes,
        headers=access.headers,
        request_timeout=access.timeout_seconds,
        max_retries=0,
        connections_per_node=CONNECTIONS_A_NODE,
        serializers={JSON: Serializer()},
        **tls,
    )

    def send(method: str, path: str, body: bytes | None, body_type: str) -> tuple[int, Any]:
        headers = {"accept": JSON} | ({"content-type": body_type} if body else {})
        try:
            return 200, client.perform_request(method, path, headers=headers, body=body).body
        except elasticsearch.UnsupportedProductError as error:
            raise OtherProductError from error
        except elasticsearch.ApiError as error:
            return error.meta.status, error.body
        except elasticsearch.SSLError as error:
            raise UntrustedError(error.message) from error
        except elasticsearch.ConnectionTimeout as error:
            raise SlowReplyError from error
        except elasticsearch.TransportError as error:
            raise NoReplyError from error

    return send


def opensearch_client(access: Access) -> Send:
    import opensearchpy

    class Serializer(opensearchpy.JSONSerializer):
        def loads(self, s: str) -> Any:
            return msgspec.json.decode(s)

        def dumps(self, data: Any) -> Any:
            return data

    transport = opensearchpy.OpenSearch(
        access.nodes,
        headers=access.headers,
        timeout=access.timeout_seconds,
        max_retries=0,
        retry_on_timeout=True,  # with no retries, this only sets a slow node aside
        pool_maxsize=CONNECTIONS_A_NODE,
        serializer=Serializer(),
        ssl_context=access.tls,
    ).transport

    def send(method: str, path: str, body: bytes | None, body_type: str) -> tuple[int, Any]:
        try:
            return 200, transport.perform_request(
                method, path, body=body, headers={"content-type": body_type}
            )
        except opensearchpy.SSLError as error:
            raise UntrustedError(error.error) from error
        except opensearchpy.ConnectionTimeout as error:
            raise SlowReplyError from error
        except opensearchpy.ConnectionError as error:
            raise NoReplyError from error
        except opensearchpy.TransportError as error:
            return int(error.status_code), error.info
        except (opensearchpy.SerializationError, msgspec.DecodeError) as error:
            raise OtherProductError from error

    return send


CLIENTS = {"elasticsearch": elasticsearch_client, "opensearch": opensearch_client}

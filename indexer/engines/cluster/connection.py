"""Every request to the cluster passes here: deadlines, retries, and the refusal of partial answers."""

import os
import random
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from threadseek.forum.errors import EngineError, QueryError
from threadseek.forum.settings import ClusterSettings
from threadseek.indexer.engines.cluster import clients
from threadseek.indexer.engines.cluster.clients import JSON, JSON_LINES, Send
from threadseek.indexer.engines.cluster.layout import Json, valid_name

READER_PATIENCE_SECONDS = 1.0
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.02, 3.0
PASSING_TROUBLE = {429, 502, 503, 504}
NOT_UNDERSTOOD = {400, 404, 405, 406, 415}
LOST_NODE = ("node_not_connected", "node_disconnected", "node_closed", "connect_transport")


class AbsentError(EngineError):
    """The index, alias or document does not exist."""


class ExistsError(EngineError):
    """An index of that name exists already."""


class TooMuchError(EngineError):
    """The request was too large, at least for now."""


class Action(NamedTuple):
    """One item of a bulk request."""

    lines: bytes
    thread_id: str = ""  # to name if the server refuses it


class Connection:
    """Connects on first use. Threads may share it, and a forked process makes its own sockets."""

    def __init__(self, settings: ClusterSettings, patience_seconds: float = READER_PATIENCE_SECONDS) -> None:
        self._access = clients.read_access(settings)
        self._prefix = valid_name("index_prefix", settings.index_prefix)
        self._client: tuple[int, str, Send] | None = None
        self.patience_seconds = patience_seconds  # how long to keep trying a cluster that is down or busy
        self.searches: list[tuple[str, Json]] | None = None  # if a list, each index and request is added
        self.place = f"cluster at {', '.join(self._access.nodes)}"

    @property
    def product(self) -> str:
        return self._connected()[1]

    def request(self, method: str, path: str, body: Json | bytes | None = None) -> Json:
        """The request may arrive twice, so it must be safe to repeat."""
        status, reply = self._exchange(self._connected()[2], method, path, body)
        if status != 200:
            raise self._refusal(status, reply)
        if not isinstance(reply, dict):
            raise self._stranger()
        return reply

    def search(self, index: str, body: Json) -> Json:
        if self.searches is not None:
            self.searches.append((index, body))
        return self.request("POST", f"/{index}/_search?allow_partial_search_results=false", body)

    def bulk(self, actions: Sequence[Action]) -> None:
        """Send the actions, and again those that the cluster was too busy for, until each has succeeded."""
        path = "/_bulk?require_alias=true&filter_path=items.*.status,items.*.error"
        pauses = self._pauses()
        while True:
            try:
                reply = self.request("POST", path, b"".join(action.lines for action in actions))
            except TooMuchError as error:
                raise _naming(max(actions, key=lambda action: len(action.lines)), error) from None
            results = [result for item in reply["items"] for result in item.values()]
            failed = [pair for pair in zip(actions, results, strict=True) if "error" in pair[1]]
            if not failed:
                return
            if len(failed) < len(actions):
                pauses = self._pauses()
            lasting = [pair for pair in failed if not _may_pass(pair[1]["status"], pair[1])]
            if lasting or not next(pauses, False):
                action, result = max(lasting or failed, key=lambda pair: len(pair[0].lines))
                raise _naming(action, self._refusal(result["status"], result))
            actions = [action for action, _ in failed]

    def _exchange(self, send: Send, method: str, path: str, body: Json | bytes | None) -> tuple[int, Any]:
        body_type = JSON_LINES if isinstance(body, bytes) else JSON
        content = msgspec.json.encode(body) if isinstance(body, dict) else body
        pauses = self._pauses()
        while True:
            try:
                status, reply = send(method, path, content, body_type)
            except clients.NoReplyError as error:
                if not next(pauses, False):
                    raise EngineError(
                        f"The {self.place} cannot be reached. Start it, or correct elasticsearch.url."
                    ) from error
                continue
            except clients.SlowReplyError as error:
                raise EngineError(
                    f"The {self.place} gave no answer within {self._access.timeout_seconds} seconds "
                    "(elasticsearch.timeout_seconds)."
                ) from error
            except clients.UntrustedError as error:
                raise EngineError(
                    f"No secure connection to the {self.place} could be made ({error}). "
                    "Check elasticsearch.url and elasticsearch.ca_certs."
                ) from error
            partial = status == 200 and _is_partial(reply)
            if (partial or _may_pass(status, reply)) and next(pauses, False):
                continue
            if partial:
                raise EngineError(f"The {self.place} timed out, or gave only part of an answer.")
            return status, reply

    def _pauses(self) -> Iterator[bool]:
        """Try the other nodes at once, and then back off, with jitter, until patience runs out."""
        start, pause = time.monotonic(), FIRST_PAUSE_SECONDS
        yield from [True] * (len(self._access.nodes) - 1)
        while (left := start + self.patience_seconds - time.monotonic()) > 0:
            time.sleep(min(pause * random.uniform(0.5, 1.5), left))
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
            yield True

    def _connected(self) -> tuple[int, str, Send]:
        if self._client is None or self._client[0] != os.getpid():
            self._client = (os.getpid(), *self._identify())
        return self._client

    def _identify(self) -> tuple[str, Send]:
        """The product is the one whose client gets an answer. Asking for `/` would take a wider privilege."""
        for product, client in clients.CLIENTS.items():
            send = client(self._access)
            try:
                status, reply = self._exchange(send, "GET", f"/{self._prefix}-none*/_count", None)
            except clients.OtherProductError:
                continue
            if status == 200 and isinstance(reply, dict) and "_shards" in reply:
                return product, send
            if status not in (200, *NOT_UNDERSTOOD):
                raise self._refusal(status, reply)
        raise self._stranger()

    def _stranger(self) -> EngineError:
        return EngineError(
            f"The {self.place} is neither Elasticsearch 8.15+ nor OpenSearch. Check elasticsearch.url."
        )

    def _refusal(self, status: int, reply: Any) -> EngineError | QueryError:
        if status == 401:  # the server's own words may repeat the credentials
            return EngineError(
                f"The {self.place} did not accept the credentials. "
                "Set elasticsearch.api_key, or elasticsearch.username and elasticsearch.password."
            )
        cause = _cause(reply)
        if "too_many_clauses" in cause or "too_many_nested_clauses" in cause:
            return QueryError("This query has more words than the search cluster allows.")
        kinds = {404: AbsentError, 413: TooMuchError, 429: TooMuchError}
        kind = kinds.get(status, ExistsError if "already_exists" in cause else EngineError)
        return kind(f"The {self.place} answered {status}{f' ({cause})' if cause else ''}.")


def _naming(action: Action, error: EngineError | QueryError) -> EngineError | QueryError:
    if not action.thread_id:
        return error
    size = f"{len(action.lines) / 1e6:.1f} MB"
    return type(error)(
        f"{error} The largest document refused ({size}) is of the thread {action.thread_id!r}."
    )


def _is_partial(reply: Any) -> bool:
    return isinstance(reply, dict) and bool(
        reply.get("timed_out") or reply.get("_shards", {}).get("failed") or reply.get("acknowledged") is False
    )


def _may_pass(status: int, reply: Any) -> bool:
    return status in PASSING_TROUBLE or (status == 500 and any(kind in _cause(reply) for kind in LOST_NODE))


def _cause(reply: Any) -> str:
    """The innermost of the server's explanations."""
    error = reply.get("error") if isinstance(reply, dict) else None
    if not isinstance(error, dict):
        return ""
    while inner := error.get("caused_by") or next(iter(error.get("root_cause", ())), None):
        error = inner
    return f"{error.get('type')}: {error.get('reason')}"[:500]

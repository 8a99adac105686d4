"""A live database, read in one read-only transaction."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import quote, unquote

import sqlalchemy
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from threadseek.forum.errors import InputError
from threadseek.forum.importers.sql.tables import Database, Row

_FORMS = "write it as mysql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE"
_TIMEOUT_SECONDS = 600
_MYSQL_COLUMNS = (
    "SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = DATABASE()"
)
_SQLITE_COLUMNS = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c"
_MYSQL_SESSION = (
    f"SET SESSION net_write_timeout = {_TIMEOUT_SECONDS}",  # the server waits while we store a batch
    "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
)


class Server(Database):
    def __init__(self, address: str) -> None:
        url, self.name = _parse(address)
        self._password = url.password
        is_mysql = url.get_backend_name() == "mysql"
        with self._explained():
            password = (
                url.password or ""
            ).encode()  # as the mysql client sends it; the driver would use Latin-1
            options = {"read_timeout": _TIMEOUT_SECONDS, "password": password} if is_mysql else {}
            engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, connect_args=options)
            self._connection = engine.connect()
            for statement in _MYSQL_SESSION if is_mysql else ("BEGIN",):
                self._connection.exec_driver_sql(statement)
            self.columns = {}
            for table, column in self._connection.exec_driver_sql(
                _MYSQL_COLUMNS if is_mysql else _SQLITE_COLUMNS
            ):
                self.columns.setdefault(_text(table), []).append(_text(column).lower())

    def select(self, table: str, columns: Sequence[str]) -> Iterator[Row]:
        query = sqlalchemy.select(sqlalchemy.table(table, *map(sqlalchemy.column, columns)))
        with self._explained(), self._connection.execute(query.execution_options(yield_per=500)) as rows:
            for row in rows:
                yield [_text(value) for value in row]

    def close(self) -> None:
        self._connection.invalidate()  # close() would first read the rest of an unfinished table
        self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (SQLAlchemyError, OSError, TypeError, ValueError) as error:  # the last two: a bad URL option
            cause = getattr(error, "orig", error)
            message = str(cause.args[-1] if cause.args else type(cause).__name__)
            # Without the chained error, whose text we cannot vouch for.
            raise InputError(
                self.name, message.replace(self._password, "***") if self._password else message
            ) from None


def _parse(address: str) -> tuple[sqlalchemy.URL, str]:
    """The URL to connect to, and the name to show.

    People paste passwords with @, / or # in them, so all that precedes the last @ counts as secret.
    """
    scheme, _, rest = address.partition("://")
    backend = scheme.lower().partition("+")[0]
    if backend == "sqlite":
        path = rest.removeprefix("/").partition("?")[0]
        options = {"mode": "ro", "uri": "true"}
        return sqlalchemy.URL.create("sqlite", database=f"file:{quote(path)}", query=options), path
    if backend not in ("mysql", "mariadb"):
        raise InputError("the database URL", f"only MySQL, MariaDB and SQLite are supported; {_FORMS}")
    credentials, _, place = rest.rpartition("@")
    user, _, password = credentials.partition(":")
    try:
        url = sqlalchemy.make_url(f"mysql+pymysql://{place}")
    except (ArgumentError, ValueError):
        url = None
    if url is None or not url.database or any(f"{mark}passw" in rest.lower() for mark in "?&"):
        raise InputError("the database URL", f"it cannot be understood; {_FORMS}")
    url = url.set(username=unquote(user), password=unquote(password) or os.environ.get("MYSQL_PWD", ""))
    return url, f"{backend}://{place.partition('?')[0]}"


def _text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)

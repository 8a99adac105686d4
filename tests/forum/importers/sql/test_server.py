"""Against a real MariaDB, started here on the loopback address."""

import getpass
import os
import shutil
import sqlite3
import subprocess
import time
import traceback
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import quote

import pymysql
import pytest

from tests.forum.importers.sql.boards import BOARDS, NAMED, dump, mybb, read, read_dump, stored_bytes
from tests.servers import free_port
from threadseek.forum.archive.ingest import ingest
from threadseek.forum.errors import InputError
from threadseek.forum.importers.sql.server import Server
from threadseek.forum.settings import Settings

PASSWORD = "hunter2@:/#?é"


def program(name):
    if not (found := shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"{name} is not installed (Debian: mariadb-server)")
    return found


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("mariadb"), free_port()
    common = [
        "--no-defaults",
        f"--datadir={folder}/data",
        f"--user={getpass.getuser()}",
        "--innodb-log-file-size=4M",
    ]
    install = [
        program("mariadb-install-db"),
        *common,
        "--auth-root-authentication-method=normal",
        "--skip-test-db",
    ]
    subprocess.run(install, check=True, capture_output=True)
    options = [
        f"--port={port}",
        "--bind-address=127.0.0.1",
        "--socket=socket",
        "--skip-name-resolve",
        f"--log-error={folder}/log",
    ]
    server = subprocess.Popen([program("mariadbd"), *common, *options], stderr=subprocess.DEVNULL)

    def client(name, *arguments, input=None):
        command = [program(name), "--no-defaults", "-h127.0.0.1", f"-P{port}", "-uroot"]
        command += ["--default-character-set=utf8mb4", *arguments]
        return subprocess.run(command, input=input, check=True, capture_output=True).stdout

    def load(name, tables):
        grant = f"GRANT SELECT ON {name}.* TO reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';"
        client("mariadb", input=f"CREATE DATABASE {name}; {grant} USE {name};\n".encode() + dump(tables))

    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                pymysql.connect(host="127.0.0.1", port=port, user="root").close()
                break
            except pymysql.OperationalError:
                assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
                time.sleep(0.1)
        for name, board in BOARDS.items():
            load(name, board())
        trigger = (
            "CREATE TRIGGER t AFTER DELETE ON x_threads FOR EACH ROW INSERT INTO x_posts (pid) VALUES (0)"
        )
        client("mariadb", "mybb", "-e", trigger)
        place = f"127.0.0.1:{port}"
        yield SimpleNamespace(client=client, load=load, place=place, url=f"mysql://reader:{PASSWORD}@{place}")
    finally:
        server.kill()
        server.wait()
        shutil.rmtree(folder)


@pytest.mark.parametrize("platform", BOARDS)
def test_the_server_and_its_dump_give_the_same_posts(mariadb, tmp_path, platform):
    named = NAMED.get(platform, ())
    expected = read_dump(tmp_path, BOARDS[platform](), public_forums=named)
    assert len(expected) == 3
    assert read(f"{mariadb.url}/{platform}", public_forums=named) == expected
    assert read_dump(tmp_path, mariadb.client("mariadb-dump", platform), public_forums=named) == expected


@pytest.mark.parametrize(
    "options",
    [
        "--skip-extended-insert --complete-insert --hex-blob",
        "--compact",
        "--skip-comments --no-autocommit",
        "--compatible=ansi",
        "--replace --skip-quote-names",
        "--routines --events --single-transaction --databases",
    ],
)
def test_the_options_of_the_real_dump_program(mariadb, tmp_path, options):
    content = mariadb.client("mariadb-dump", *options.split(), "mybb")
    assert read_dump(tmp_path, content) == read_dump(tmp_path, mybb())
    with pytest.raises(InputError):
        read_dump(tmp_path, content[: content.rindex(b"CREATE TABLE")])


def test_a_dump_of_the_structure_alone_is_refused(mariadb, tmp_path):
    with pytest.raises(InputError, match="only the structure"):
        read_dump(tmp_path, mariadb.client("mariadb-dump", "--no-data", "mybb"))


def test_a_live_board_is_followed_and_no_secret_is_stored(mariadb, tmp_path):
    mariadb.load("live", mybb())
    settings, url = Settings(data=str(tmp_path)), f"{mariadb.url}/live"
    assert ingest(settings, [url]).added == 3
    changes = "DELETE FROM x_posts WHERE pid = 3; UPDATE x_posts SET message = 'Crazed' WHERE pid = 1"
    mariadb.client("mariadb", "live", "-e", changes)
    summary = ingest(settings, [url])
    assert (summary.changed, summary.removed, summary.unchanged) == (1, 1, 1)
    assert b"SECRET" not in stored_bytes(tmp_path)
    assert b"hunter2" not in stored_bytes(tmp_path)


def test_reading_is_one_snapshot_and_cannot_write(mariadb):
    mariadb.load("busy", mybb())
    with closing(Server(f"mysql://root@{mariadb.place}/busy")) as server:
        mariadb.client("mariadb", "busy", "-e", "DELETE FROM x_threads")
        assert len(list(server.select("x_threads", ["tid"]))) == 6
        with pytest.raises(Exception, match="READ ONLY"):
            server._connection.exec_driver_sql("DELETE FROM x_posts")


def test_the_password_may_be_encoded_or_in_the_environment(mariadb, monkeypatch):
    assert len(read(f"mariadb://reader:{quote(PASSWORD, safe='')}@{mariadb.place}/mybb")) == 3
    monkeypatch.setenv("MYSQL_PWD", PASSWORD)
    assert len(read(f"mysql+pymysql://reader@{mariadb.place}/mybb")) == 3


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql://reader:wrong@hunter2@{place}/mybb", "Access denied"),
        ("mysql://reader:{password}@{place}/absent", "absent"),
        ("mysql://reader:{password}@{place}/mybb?colour=red", "colour"),
        ("mysql://reader:{password}@{place}", "cannot be understood"),
        ("mysql://reader:hunter2/mybb", "cannot be understood"),
        ("mysql://{place}/mybb?user=reader&password=hunter2", "cannot be understood"),
        ("postgresql://reader:{password}@{place}/mybb", "only MySQL"),
    ],
)
def test_no_error_shows_the_password(mariadb, tmp_path, caplog, url, cause):
    caplog.set_level(0)
    with pytest.raises(InputError, match=cause) as raised:
        ingest(Settings(data=str(tmp_path)), [url.format(place=mariadb.place, password=PASSWORD)])
    assert "hunter2" not in "".join(traceback.format_exception(raised.value)) + caplog.text


def test_sqlite(tmp_path):
    path = tmp_path / "my board.db"
    with pytest.raises(InputError, match="unable to open"):
        read(f"sqlite:///{path}")
    assert not path.exists()
    with closing(sqlite3.connect(path)) as database, database:
        for name, rows in mybb().items():
            database.execute(f"CREATE TABLE {name} ({', '.join(rows[0])})")
            database.executemany(f"INSERT INTO {name} VALUES (:{', :'.join(rows[0])})", rows)
    assert read(f"sqlite:///{path}") == read_dump(tmp_path, mybb())

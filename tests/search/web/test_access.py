"""Members-only sites, and the owner's sign-in."""

import re

import pytest
from msgspec.structs import replace

from tests.app.commands import invoke
from tests.search.forums import imported, thread
from tests.search.web.visitors import BROWSER, html, sign_in, site_with
from threadseek.forum.errors import ThreadseekError
from threadseek.forum.settings import Settings

PUBLIC = thread("glaze", "Glaze recipes", "Which glaze is safe?", "Celadon is.")
PRIVATE = thread("dues", "Overdue dues", "Who has not paid?", "Quentin has not.", members_only=True)
PROXY = {"REMOTE_ADDR": "127.0.0.2"}


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    settings = Settings(data=str(tmp_path_factory.mktemp("private") / "data"), workers=1)
    imported(settings, PRIVATE)
    return settings


@pytest.fixture(autouse=True)
def no_earlier_guesses(private):
    (private.data_folder / "sign-in" / "attempts.sqlite").unlink(missing_ok=True)


def requests_of(app):
    """Every route with each of its methods."""
    for rule in app.url_map.iter_rules():
        path = re.sub(
            r"<(\w*)[^>]*>",
            lambda m: {"int": "1", "any": "threads", "path": "site.css"}.get(m[1], "dues"),
            rule.rule,
        )
        yield from ((method, path) for method in rule.methods)


def test_serve_refuses_a_private_archive_without_a_guard(private):
    assert "only members may read" in invoke(private.data, "serve", "--port", 0, fails=True)


@pytest.mark.parametrize(
    ("guard", "status"), [({"members_password": "clay"}, 401), ({"members_header": "X-User"}, 403)]
)
def test_every_route_is_closed_to_strangers(private, guard, status):
    site = {"proxies": ("127.0.0.2",), "show_evaluation": True}
    app = site_with(private, site, owner_password="boss", **guard)
    closed = [each for each in requests_of(app) if each[1] != "/sign-in"]
    assert {"/widget.js", "/mcp", "/feed.atom", "/healthz", "/static/site.css"} <= {
        path for _, path in closed
    }
    for method, path in [*closed, ("GET", "/nothing")]:
        response = app.test_client().open(f"{path}?q=dues", method=method, headers={"X-User": "forged"})
        assert response.status_code == status, path
        assert "Quentin" not in response.text and response.cache_control.private


def test_members_sign_in_once_and_programs_send_the_password(private):
    client = site_with(private, {"path_prefix": "/find"}, members_password="clay é").test_client()
    form = client.get("/find/search?q=dues", headers=BROWSER).location
    assert sign_in(client, "wrong", form).status_code == 401
    assert sign_in(client, "clay é", form).location == "/find/search?q=dues"
    page = client.get("/find/t/dues")
    assert "Quentin" in page.text and page.cache_control.private
    assert not client.get("/find/static/site.css").cache_control.public

    program = site_with(private, members_password="a=b c").test_client()
    assert program.get("/feed.atom").headers["WWW-Authenticate"].startswith("Basic")
    assert program.get("/feed.atom", auth=("anyone", "a=b c")).status_code == 200
    assert program.get("/api/search?q=dues", headers={"Authorization": "Bearer a=b c"}).json["total"] == 1
    assert program.get("/api/search?q=dues", auth=("a=b c", "")).status_code == 401


def test_a_proxy_is_believed_only_from_its_address(private):
    client = site_with(private, {"proxies": ("127.0.0.2/32",)}, members_header="X-User").test_client()
    assert client.get("/t/dues", headers={"X-User": "ann"}, environ_base=PROXY).status_code == 200
    assert client.get("/t/dues", headers={"X-User": " "}, environ_base=PROXY).status_code == 403
    assert client.get("/t/dues", headers={"X-User": "ann", "X-Forwarded-For": "127.0.0.2"}).status_code == 403


def test_a_forum_that_turns_private_under_a_running_server_is_withheld(engine_settings):
    imported(engine_settings, PUBLIC)
    without_archive = replace(engine_settings, data=f"{engine_settings.data}-web")
    client = site_with(
        without_archive if engine_settings.elasticsearch.url else engine_settings
    ).test_client()
    assert client.get("/t/glaze").status_code == 200
    imported(engine_settings, PRIVATE)
    for path in ("/t/dues", "/api/search?q=dues", "/feed.atom", "/"):
        response = client.get(path)
        assert response.status_code == 403 and "dues" not in response.text


def test_wrong_guesses_are_limited_across_processes_and_for_each_client(private):
    def visitor():
        site = {"proxies": ("127.0.0.2",)}
        return site_with(private, site, members_password="clay").test_client()

    def guess(password, client, **environ):
        headers = {"X-Forwarded-For": client}
        return visitor().get("/healthz", auth=("", password), headers=headers, environ_base=environ)

    assert [guess("x", f"192.0.2.{n}").status_code for n in range(6)] == [401] * 5 + [429]
    assert int(guess("clay", "192.0.2.9").headers["Retry-After"]) > 60
    assert sign_in(visitor(), "clay", "/sign-in").status_code == 429
    assert guess("clay", "192.0.2.9", **PROXY).status_code == 200
    assert b"127.0.0.1" not in (private.data_folder / "sign-in" / "attempts.sqlite").read_bytes()


def test_the_owners_pages_need_the_password_and_a_token(site_settings):
    assert site_with(site_settings).test_client().get("/owner").status_code == 404
    app = site_with(site_settings, owner_password="boss")
    client = app.test_client()
    owners = [each for each in requests_of(app) if re.match("/owner(?!/sign-in)", each[1])]
    assert {client.open(path, method=method).status_code for method, path in owners} == {401}
    assert client.post("/owner/sign-in", data={"password": "boss"}).status_code == 400
    assert "Set-Cookie" not in app.test_client().get("/search?q=valve").headers

    for outside in ("//other.example", "/\\other.example", "https://other.example", "/%09/other.example"):
        assert sign_in(client, "boss", f"/owner/sign-in?next={outside}").location == "/owner"
    assert html(client.get("/owner")).css_first("h1").text() == "What members look for"
    assert {client.post(path).status_code for method, path in owners if method == "POST"} == {400}

    after_a_change = site_with(site_settings, owner_password="other").test_client()
    after_a_change.set_cookie("threadseek", client.get_cookie("threadseek").value)
    assert after_a_change.get("/owner").status_code == 401


def test_a_member_is_not_the_owner(private):
    client = site_with(private, owner_password="boss", members_password="clay").test_client()
    sign_in(client, "clay", "/sign-in")
    assert client.get("/owner", auth=("", "clay")).status_code == 401
    assert sign_in(client, "clay").status_code == 401


@pytest.mark.parametrize(
    ("site", "passwords", "named"),
    [
        ({}, {"members_header": "X-User"}, "site.proxies"),
        ({}, {"members_password": "a", "owner_password": "a"}, "must differ"),
        ({"proxies": ("localhost",)}, {}, "site.proxies"),
        ({"allowed_origins": ("*",)}, {}, "site.allowed_origins"),
        ({"allowed_origins": ("https://*.example.org",)}, {}, "site.allowed_origins"),
        ({"colour": "red;}"}, {}, "site.colour"),
        ({"style_sheet": "absent.css"}, {}, "site.style_sheet"),
    ],
)
def test_a_bad_setting_is_named(private, site, passwords, named):
    with pytest.raises(ThreadseekError, match=named):
        site_with(private, site, **passwords)

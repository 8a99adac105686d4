import json
import re
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from tests.search.web.forums import MARKUP, ODD_ID
from threadseek.cli.main import cli
from threadseek.forum.settings import SiteSettings
from threadseek.search.web.app import create_app

ATOM = {"": "http://www.w3.org/2005/Atom"}


@pytest.mark.parametrize(
    ("address", "arguments"),
    [
        ("/api/search?q=valve", ["search", "valve"]),
        ("/api/search?q=valve&posts=true&limit=3", ["search", "valve", "--posts", "--limit", "3"]),
        ("/api/ask?q=my+valve+drips", ["ask", "my valve drips"]),
        (f"/api/threads/{quote(ODD_ID)}", ["thread", ODD_ID]),
    ],
)
def test_the_api_and_the_command_line_give_the_same_document(client, site_settings, address, arguments):
    variables = {
        "THREADSEEK_DATA": site_settings.data,
        "THREADSEEK_MEANING_MODEL": site_settings.meaning.model,
    }
    printed = CliRunner().invoke(cli, [*arguments, "--json"], env=variables)
    assert client.get(address).json == json.loads(printed.stdout)


def test_a_question_can_be_posted(client):
    expected = client.get("/api/ask?q=pipes+bang&limit=1").json
    assert len(expected["hits"]) == 1
    assert client.post("/api/ask", json={"q": "pipes bang", "limit": 1}).json == expected
    assert client.post("/api/ask", data={"q": "pipes bang", "limit": 1}).json == expected


def test_every_described_operation_answers_as_described_and_is_documented(client):
    description = client.get("/api/openapi.json").json
    manual = (Path(__file__).parents[3] / "docs" / "api.md").read_text("utf-8")
    for path, methods in description["paths"].items():
        document = client.get(path.replace("{thread_id}", "102"), query_string={"q": "valve"}).json
        schema = methods["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        if schema.get("type") == "array":
            document, schema = document[0], schema["items"]
        fields = description["components"]["schemas"][schema["$ref"].rsplit("/")[-1]]["properties"]
        assert set(document) == set(fields)
        row = re.search(rf"^\| `[A-Z, ]+ {path.replace('{thread_id}', 'ID')}`.*", manual, re.MULTILINE)[0]
        assert all(
            f"`{each['name']}`" in row for each in methods["get"]["parameters"] if each["in"] == "query"
        )


@pytest.mark.parametrize(
    ("method", "address", "body", "status", "words"),
    [
        ("GET", "/api/search?q=a&limit=0", None, 400, "limit"),
        ("GET", "/api/search?q=a&offset=5000", None, 400, "999"),
        ("GET", "/api/search?q=a&offset=999&limit=5", None, 400, "1,000"),
        ("GET", "/api/search?q=a&posts=perhaps", None, 400, "true or false"),
        ("GET", "/api/threads/nothing", None, 404, "nothing"),
        ("GET", "/api/nothing", None, 404, "not found"),
        ("DELETE", "/api/threads/102", None, 405, "not allowed"),
        ("POST", "/api/ask", "[1", 400, "JSON object"),
        ("POST", "/api/ask", '{"q": 5}', 400, "text"),
        ("POST", "/api/ask", " " * 300_000, 400, "20,000"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_errors_are_json(client, method, address, body, status, words):
    response = client.open(address, method=method, data=body, content_type="application/json")
    assert response.status_code == response.json["status"] == status
    assert words in response.json["error"]


def test_a_feed_is_newest_first_and_well_formed_whatever_the_posts_hold(client):
    entries = ElementTree.fromstring(client.get("/feed.atom?q=valve").data).findall("entry", ATOM)
    dates = [entry.findtext("updated", namespaces=ATOM) for entry in entries]
    assert len(dates) > 5 and dates == sorted(dates, reverse=True)
    (entry,) = ElementTree.fromstring(client.get("/feed.atom?q=quokka").data).findall("entry", ATOM)
    assert MARKUP in entry.findtext("title", namespaces=ATOM)
    assert client.get(entry.find("link", ATOM).get("href")).status_code == 200


def test_browsers_are_given_working_public_addresses(site_settings):
    site = SiteSettings(name="A & B", public_url="https://forum.example/find")
    client = create_app(replace(site_settings, site=site)).test_client()
    description = ElementTree.fromstring(client.get("/find/opensearch.xml").data)
    assert description.findtext("{*}ShortName") == "A & B"
    for url in description.findall("{*}Url"):
        assert url.get("template").startswith("https://forum.example/find/")
        response = client.get(url.get("template").replace("{searchTerms}", "valve"))
        assert (response.status_code, response.mimetype) == (200, url.get("type"))
    typed, titles, _, addresses = client.get("/find/suggestions.json?q=loud+ban").json
    assert (typed, titles[0][:9], addresses[0]) == (
        "loud ban",
        "Loud bang",
        "https://forum.example/find/t/111",
    )

"""The MCP server, through the SDK's own client."""

import asyncio

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.search.forums import filler, imported, thread
from tests.search.web.processes import command, environment, in_a_thread
from tests.search.web.visitors import site_with
from threadseek.forum.settings import Settings
from threadseek.search.assistants import PAGE_POSTS, make_server
from threadseek.search.searcher import Searcher

QUESTION = "Why does my kiln trip the breaker?"
FIX = "Replace the relay, which sticks when it is hot. " + "Then check each terminal in turn. " * 40 + "Done."
KILN = thread("kiln/1", QUESTION, "My kiln trips the breaker. How do I stop it?", FIX, "Thanks, that worked!")
KILN[1].accepted = True
KILN[0].url = "https://forum.example/t/1"
LONG = thread("long", "Introductions", *(f"Hello from member {n}." for n in range(PAGE_POSTS + 5)))


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    settings = Settings(data=str(tmp_path_factory.mktemp("mcp") / "data"), workers=1)
    imported(settings, [*KILN, *LONG, *filler(20)])
    return settings


def call(server, tool, mode="auto", **arguments):
    async def run():
        async with Client(server, mode=mode) as client:
            return await (client.call_tool(tool, arguments) if tool else client.list_tools())

    return asyncio.run(run())


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_one_call_returns_the_whole_answer_over_http(settings, mode):
    with in_a_thread(site_with(settings, {"path_prefix": "/find"})) as address:
        (found, *_) = call(f"{address}/find/mcp", "ask", mode, question=QUESTION).structured_content[
            "answers"
        ]
        assert found["url"].startswith(f"{address}/find/t/")
        assert "Replace the relay" in httpx2.get(found["url"], trust_env=False).text
    assert (found["answer"]["text"], found["confirmation"]["text"]) == (FIX, "Thanks, that worked!")
    assert (found["title"], found["question"]["url"]) == (QUESTION, "https://forum.example/t/1")
    assert "accepted" in found["standing"]


def test_the_command_serves_standard_input_and_output(settings):
    program, *arguments = command("mcp")
    process = StdioServerParameters(
        command=program, args=arguments, env=environment(THREADSEEK_DATA=settings.data)
    )
    assert call(process, "search", query="kiln").structured_content["hits"][0]["thread_id"] == "kiln/1"


def test_tools_only_read_and_explain_their_errors(settings):
    server = make_server(Searcher(settings), "Pots", "https://pots.example")
    tools = call(server, None).tools
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
        ["ask", "search", "thread"], True
    )
    first = call(server, "thread", thread_id="long").structured_content
    rest = call(server, "thread", thread_id="long", offset=first["next_offset"]).structured_content
    assert [post["text"] for post in first["posts"] + rest["posts"]] == [post.body for post in LONG]
    assert rest["next_offset"] is None
    missing = call(server, "thread", thread_id="nothing")
    assert missing.is_error and "no thread" in missing.content[0].text
    assert call(server, "search", query="x" * 300_000).is_error

    broken = make_server(Searcher(Settings(data="no-such-folder")), "Pots", "")
    assert "no-such-folder" not in call(broken, "search", query="kiln").content[0].text


def test_a_members_site_takes_the_password_and_refuses_other_sites_pages(settings):
    app = site_with(settings, members_password="clay")
    with in_a_thread(app) as address:
        http = httpx2.AsyncClient(headers={"Authorization": "Bearer clay"}, trust_env=False)
        assert not call(
            streamable_http_client(f"{address}/mcp", http_client=http), "search", query="kiln"
        ).is_error
    foreign = app.test_client().post(
        "/mcp", json={}, auth=("", "clay"), headers={"Origin": "https://other.example"}
    )
    assert foreign.status_code == 403
    assert app.test_client().get("/mcp", auth=("", "clay")).status_code == 405

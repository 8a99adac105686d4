"""A made-up Discourse site, and a local server that answers as its API does."""

import json
import re
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

PAGE = 30
CHUNK = 20


def message(topic, number, cooked="<p>Words</p>", **fields):
    return {
        "id": topic * 1000 + number,
        "topic_id": topic,
        "post_number": number,
        "cooked": cooked,
        "created_at": f"2024-01-01T00:{number // 60:02}:{number % 60:02}.120Z",
        "user_id": 2,
        "username": "ann",
        "name": "SECRET",
        "reply_to_post_number": None,
        "post_type": 1,
        "hidden": False,
        "deleted_at": None,
        "user_deleted": False,
    } | fields


def topic(number, posts=None, **fields):
    return {
        "id": number,
        "title": f"Topic {number}",
        "slug": f"topic-{number}",
        "category_id": 1,
        "archetype": "regular",
        "visible": True,
        "deleted_at": None,
        "bumped_at": f"2024-01-01T00:00:00.{number:03}Z",
        "post_stream": {"posts": posts or [message(number, 1)]},
    } | fields


def quote(topic, number):
    return (
        f'<aside class="quote" data-username="ann" data-post="{number}" data-topic="{topic}">'
        "<blockquote>Cracked</blockquote></aside>"
    )


def site():
    """Only posts 1001, 1002 and 1007 are public. All else holds the word SECRET."""
    categories = [
        {"id": 1, "name": "Kilns", "read_restricted": False, "parent_category_id": None},
        {"id": 2, "name": "Staff", "read_restricted": True, "parent_category_id": None},
        {"id": 3, "name": "Below", "read_restricted": False, "parent_category_id": 2},
    ]
    posts = [
        message(1, 1, "<p>Cracked\tC:\\new 🎉</p>\n"),
        message(1, 2, quote(1, 1) + "<p>Cool slowly</p>", accepted_answer=True),
        message(1, 3, "SECRET", post_type=4),
        message(1, 4, "SECRET", hidden=True),
        message(1, 5, "SECRET", deleted_at="2024-02-01T00:00:00.000Z"),
        message(1, 6, "SECRET", user_deleted=True),
        message(1, 7, quote(9, 1), reply_to_post_number=2),
        message(1, 8, "SECRET", post_type=3),
    ]
    closed = [
        {"category_id": 2},
        {"category_id": 3},
        {"visible": False},
        {"archetype": "private_message", "category_id": None},
        {"deleted_at": "2024-02-01T00:00:00.000Z"},
    ]
    hidden = [
        topic(n, [message(n, 1, "SECRET")], title="SECRET", **fields) for n, fields in enumerate(closed, 2)
    ]
    return categories, [topic(1, posts), *hidden]


class Api:
    """It also serves what Discourse would not, so that the importer's own checks are tested."""

    def __init__(self, categories, topics):
        self.categories, self.topics = categories, {each["id"]: each for each in topics}
        self.requests = []
        self.unlisted, self.muted, self.mega = set(), set(), set()
        self.muted_by_tag = set()
        self.facts = {}  # more of /site.json
        self.is_lazy = self.has_sitemap = False
        self.last_page = 2000
        self.interfere = lambda path: None  # may return (status, headers, body)

    def answer(self, path):
        self.requests.append(path)
        address = urlsplit(path)
        query, route = parse_qs(address.query), address.path.removeprefix("/forum")
        if forced := self.interfere(path):
            return forced
        if route == "/site.json":
            categories = {"lazy_load_categories": True} if self.is_lazy else {"categories": self.categories}
            return 200, {}, categories | self.facts
        if route == "/categories.json":
            at = int(query["page"][0]) - 1  # one a page
            top = [each for each in self.categories if not each["parent_category_id"]]
            return 200, {}, {"category_list": {"categories": top[at : at + 1]}}
        for category in self.categories:
            if route == f"/c/{category['id']}/show.json":
                return 200, {}, {"category": category}
        if route.startswith("/sitemap") and self.has_sitemap:
            return 200, {}, self._sitemap(route).encode()
        if route == "/latest.json":
            if int(query["page"][0]) > self.last_page:
                return 400, {}, {"error_type": "invalid_parameters"}
            return 200, {}, {"topic_list": self._list(int(query["page"][0]), query)}
        found = re.fullmatch(r"/t/(\d+)(/posts)?\.json", route)
        if not found or not (whole := self.topics.get(int(found[1]))):
            return 404, {}, {"error_type": "not_found"}
        posts = whole["post_stream"]["posts"]
        if "post_ids[]" in query:
            posts = [post for post in posts if str(post["id"]) in query["post_ids[]"]]
        elif found[2]:
            posts = [post for post in posts if post["post_number"] > int(query["post_number"][0])]
        stream = {} if found[2] or whole["id"] in self.mega else {"stream": [post["id"] for post in posts]}
        return 200, {}, self._summary(whole) | {"post_stream": {"posts": posts[:CHUNK], **stream}}

    def _sitemap(self, route):
        if route == "/sitemap.xml":
            return (
                "<sitemapindex><sitemap><loc>https://f.example/sitemap_1.xml</loc></sitemap></sitemapindex>"
            )
        return "".join(
            f"<url><loc>https://f.example/t/{each['slug']}/{number}</loc>\n"
            f"<lastmod>{each['bumped_at']}</lastmod></url>"
            for number, each in self.topics.items()
        )

    def _list(self, page, query):
        category = query.get("category")
        before = time.gmtime(time.time() - 86400 * int(query.get("before", [0])[0]))
        listed = [
            self._summary(each)
            for number, each in sorted(self.topics.items(), reverse=query.get("ascending") == ["false"])
            if number not in self.unlisted | self.muted_by_tag
            and each.get("created_at", "") < time.strftime("%Y-%m-%dT%H:%M:%SZ", before)
            and (
                [str(each["category_id"])] == category if category else each["category_id"] not in self.muted
            )
        ]
        more = {"more_topics_url": f"/latest?page={page + 1}"} if len(listed) >= (page + 1) * PAGE else {}
        return {"topics": listed[page * PAGE : (page + 1) * PAGE], **more}

    def _summary(self, whole):
        posts = whole["post_stream"]["posts"]
        counts = {"posts_count": len(posts), "highest_post_number": posts[-1]["post_number"]}
        return {key: value for key, value in whole.items() if key != "post_stream"} | counts


@contextmanager
def serving(api):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = api.answer(self.path)
            content = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in ({"Content-Length": len(content)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/forum"
        finally:
            server.shutdown()
            thread.join()


def backup(categories, topics, **more_tables):
    """The text that pg_dump writes."""
    posts = [post | {"raw_email": "SECRET"} for each in topics for post in each["post_stream"]["posts"]]
    tables = {
        "backup_metadata": [{"name": "base_url", "value": "https://f.example"}],
        "categories": categories,
        "posts": [
            {key: post[key] for key in [*message(1, 1), "raw_email"]}
            | {"created_at": post["created_at"].replace("T", " ").replace("Z", "456")}
            for post in posts
        ],
        "site_settings": [{"name": "smtp_password", "value": "SECRET"}],
        "topic_views": [{"viewed_at": "2024-03-01", "user_id": None}],
        "topics": [{key: value for key, value in each.items() if key != "post_stream"} for each in topics],
        "users": [{"id": 2, "username": "ann", "name": "SECRET"}],
    } | more_tables

    def cell(value):
        if value is None or isinstance(value, bool):
            return {None: "\\N", True: "t", False: "f"}[value]
        return str(value).replace("\\", "\\\\").replace("\n", "\\n").replace("\t", "\\t")

    lines = ["--", "-- PostgreSQL database dump", "--"]
    for name, rows in sorted(tables.items()):
        lines.append(f"COPY public.{name} ({', '.join(rows[0])}) FROM stdin;")
        lines += [*("\t".join(map(cell, row.values())) for row in rows), "\\.", ""]
    return "\n".join([*lines, "-- PostgreSQL database dump complete", "--", ""]).encode()

"""One page of a thread, ready for its template."""

from contextlib import suppress
from math import ceil
from typing import Any

from flask import url_for
from markupsafe import Markup

from threadseek.forum.errors import NotFoundError, QueryError
from threadseek.indexer.schema.documents import ThreadDocument, own_text
from threadseek.search.present.snippets import opening
from threadseek.search.results import Span
from threadseek.search.searcher import Searcher
from threadseek.search.web import tree_map
from threadseek.search.web.display import anchor
from threadseek.search.web.outline import ROOT, Outline, Row, nest
from threadseek.search.web.parameters import ThreadPage
from threadseek.search.web.post_numbers import post_numbers
from threadseek.search.web.prose.flow import PREVIEW_CHARACTERS
from threadseek.search.web.prose.render import SHOWN_CHARACTERS, Renderer
from threadseek.search.web.site import current_site

POSTS_PER_PAGE = 100  # also bounds the markup's nesting, which browsers flatten beyond 512 levels
MAX_LINKED_THREADS = 12  # whose titles one page looks up


class ThreadView:
    def __init__(self, searcher: Searcher, thread: ThreadDocument, given: ThreadPage) -> None:
        self.thread, self.given, self.posts = thread, given, thread.posts
        self.outline = outline = Outline(thread.posts)
        self.answer = outline.position(thread.answer_id) if thread.answer_id else None
        confirmed_by = self.posts[self.answer].confirmed_by if self.answer else None
        self.confirmation = outline.position(confirmed_by) if confirmed_by else None

        order = outline.conversation(outline.position(given.only)) if given.only else outline.subtree(ROOT)
        replies = sorted(order[1:]) if given.view == "time" else order[1:]
        self.reply_count = len(replies)
        self.pages = max(1, ceil(len(replies) / POSTS_PER_PAGE))
        self._page_of = {position: index // POSTS_PER_PAGE + 1 for index, position in enumerate(replies)}
        self.page = self._page_of.get(outline.position(given.post), 1) if given.post else given.page
        if self.page > self.pages:
            raise QueryError(f"“page” is past this thread's limit: its last page is {self.pages}.")
        shown = replies[(self.page - 1) * POSTS_PER_PAGE :][:POSTS_PER_PAGE]
        self.rows = nest(outline, shown) if given.view == "tree" else [Row(position) for position in shown]

        self._texts = {
            position: self._shown_text(position) for position in (ROOT, self.answer or ROOT, *shown)
        }
        self.title_spans: list[Span] = []
        self._spans: dict[int, list[Span]] = {}
        if given.q:
            self.title_spans, *spans = searcher.highlights(given.q, [thread.title, *self._texts.values()])
            self._spans = dict(zip(self._texts, spans, strict=True))
        self.linked_titles = self._linked_titles(searcher)
        self.map = tree_map.draw(outline, self.answer)
        self.numbers = post_numbers(thread)
        self._renderer = Renderer(current_site().settings.site.picture_hosts)
        self.people = len({post.author for post in self.posts if post.author})

    def body(self, position: int) -> Markup:
        spans = self._spans.get(position, ())
        return self._renderer.post(self.posts[position], spans, len(self._texts[position]))

    def preview(self, position: int) -> str:
        return opening(own_text(self.posts[position]), PREVIEW_CHARACTERS)

    def is_shortened(self, position: int) -> bool:
        return len(self._texts[position]) < len(self.posts[position].body)

    def narrows(self, position: int) -> bool:
        """Whether this post's conversation is less than what is shown."""
        return self.outline.depths[position] + self.outline.descendants[position] < self.reply_count

    def url(self, to: int | None = None, **changes: Any) -> str:
        """This page's address with some parameters changed, turned to the post `to` if given."""
        values: dict[str, Any] = {
            "q": self.given.q,
            "view": self.given.view,
            "only": self.given.only,
            **changes,
        }
        if to is not None:
            values["_anchor"] = anchor(self.posts[to].post_id)
            if len(self.posts) > POSTS_PER_PAGE:
                values["post"] = self.posts[to].post_id
        defaults = ThreadPage()
        kept = {name: value for name, value in values.items() if value != getattr(defaults, name, None)}
        return url_for("pages.thread", thread_id=self.thread.thread_id, **kept)

    def link(self, position: int) -> str:
        """The shortest way to a post: a bare anchor if it is on this page."""
        if self._page_of.get(position, 1 if position == ROOT else None) == self.page:
            return "#" + anchor(self.posts[position].post_id)
        return self.url(position) if position in self._page_of else self.url(position, only="")

    def _shown_text(self, position: int) -> str:
        post = self.posts[position]
        return post.body if post.post_id == self.given.whole else post.body[:SHOWN_CHARACTERS]

    def _linked_titles(self, searcher: Searcher) -> dict[str, str]:
        linked = dict.fromkeys(thread_id for at in self._texts for thread_id in self.posts[at].linked_threads)
        titles = {}
        for thread_id in list(linked)[:MAX_LINKED_THREADS]:
            with suppress(NotFoundError):  # removed since this thread was indexed
                titles[thread_id] = searcher.thread(thread_id).title
        return titles

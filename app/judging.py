"""The judging page: one pooled result at a time, graded by a key."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from flask import Flask, Response, abort, redirect, render_template, request, url_for
from werkzeug import Response as AnyResponse

from threadseek import templates
from threadseek.evaluation.search.pool import Grades, Item
from threadseek.evaluation.trec import Qrels
from threadseek.forum.errors import ThreadseekError, explain
from threadseek.forum.text.terms import stable_hash
from threadseek.search.methods import Unit
from threadseek.search.runs import thread_places
from threadseek.search.searcher import Searcher
from threadseek.search.snapshot import Snapshot
from threadseek.search.web.app import CONTENT_POLICY
from threadseek.search.web.prose.render import SHOWN_CHARACTERS, Renderer

GRADES = {0: "Not relevant", 1: "Partly", 2: "Answers it"}
SHOWN_POSTS = 50
HEADERS = {"Content-Security-Policy": CONTENT_POLICY, "Referrer-Policy": "no-referrer"}


@dataclass(frozen=True, slots=True)
class Judging:
    queries: Mapping[str, str]
    items: Sequence[Item]
    threads: Mapping[str, str]  # each result's thread id
    of_posts: bool
    grades: Grades

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        queries: Mapping[str, str],
        pooled: Sequence[Item],
        unit: Unit,
        grades: Grades,
    ) -> "Judging":
        """Results that the index lacks cannot be read, and are left out."""
        everything = snapshot.baselines.everything
        places, ids = thread_places(everything, unit), everything.ids()
        threads = {name: ids[places[key]] for _, name in pooled if (key := stable_hash(name)) in places}
        return cls(
            queries, [item for item in pooled if item.result in threads], threads, unit != "threads", grades
        )

    def open_places(self, qrels: Qrels) -> list[int]:
        return [at for at, item in enumerate(self.items) if item.result not in qrels.get(item.query, ())]


def create_judging(judging: Judging, searcher: Searcher) -> tuple[Flask, str]:
    """The application and its path. The path is random: it keeps out other users, and other sites' pages."""
    root, folder = f"/{secrets.token_urlsafe(16)}/", Path(templates.__file__).parent
    app = Flask(
        __name__, template_folder=folder, static_folder=folder / "static", static_url_path=f"{root}static"
    )
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True

    def item_at(place: int) -> Item:
        return judging.items[place] if place < len(judging.items) else abort(404)

    def onwards(qrels: Qrels, after: int) -> AnyResponse:
        places = judging.open_places(qrels)
        following = next((place for place in places if place > after), places[0] if places else None)
        return redirect(url_for("end") if following is None else url_for("show", place=following), 303)

    def page(place: int, qrels: Qrels, **values: object) -> str:
        waiting = len(judging.open_places(qrels))
        return render_template("judging.html", judging=judging, place=place, waiting=waiting, **values)

    @app.get(root)
    def resume() -> AnyResponse:
        return onwards(judging.grades.read(), -1)

    @app.get(f"{root}end")
    def end() -> str:
        return page(len(judging.items), judging.grades.read())

    @app.get(f"{root}<int:place>")
    def show(place: int) -> str:
        item, qrels, renderer = item_at(place), judging.grades.read(), Renderer()
        thread = searcher.snapshot().thread(judging.threads[item.result])  # None if it was removed since
        posts = thread.posts if thread else []
        if judging.of_posts:
            chosen = [post for post in posts if post.post_id == item.result]
            context = {posts[0].post_id, chosen[0].parent_id, item.result} if chosen else set()
            posts = [post for post in posts if post.post_id in context]
        whole = "whole" in request.args
        shown = posts if whole else posts[:SHOWN_POSTS]
        return page(
            place,
            qrels,
            item=item,
            grades=GRADES,
            given=qrels.get(item.query, {}).get(item.result),
            thread=thread,
            posts=[
                (post, renderer.post(post, end=None if whole else min(len(post.body), SHOWN_CHARACTERS)))
                for post in shown
            ],
            shortened=not whole
            and (len(shown) < len(posts) or any(len(p.body) > SHOWN_CHARACTERS for p in shown)),
        )

    @app.post(f"{root}<int:place>")
    def grade(place: int) -> AnyResponse:
        given = request.form.get("grade", type=int)
        if given is None or given not in GRADES:
            abort(400)
        return onwards(judging.grades.set(item_at(place), given), place)

    @app.errorhandler(ThreadseekError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> Response:
        return Response(f"Nothing was saved. {explain(error)}", 500, mimetype="text/plain")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        if request.endpoint != "static":
            response.cache_control.no_store = True  # the back button must show the grade as it is now
        return response

    return app, root

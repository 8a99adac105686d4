"""/forum: a made-up page of the demo's forum, which carries the widget."""

from flask import Blueprint, render_template

from threadseek.search.web.site import searcher

demo_forum = Blueprint("demo_forum", __name__)


@demo_forum.get("/forum")
def page() -> str:
    return render_template("demo_forum.html", threads=searcher().search("", sort="newest", limit=6).hits)

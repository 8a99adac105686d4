"""Render one post without an index."""

from selectolax.lexbor import LexborHTMLParser as Html

from threadseek.forum.importers.markup.text import Text
from threadseek.indexer.schema.documents import PostDocument
from threadseek.search.web.prose.render import Renderer, own_beginning


def document(text, kinds=""):
    """Lines whose kinds are not given are the author's own."""
    text = Text(text) if isinstance(text, str) else text
    fields = dict.fromkeys(PostDocument.__struct_fields__)
    kinds = kinds.ljust(text.body.count("\n") + 1, "0")[: text.body.count("\n") + 1]
    return PostDocument(**fields | {"body": text.body, "formatting": text.formatting, "line_kinds": kinds})


def html(text, kinds="", spans=(), hosts=(), end=None):
    rendered = str(Renderer(hosts).post(document(text, kinds), spans, end))
    return rendered.replace(' rel="nofollow ugc noreferrer"', "").replace(' tabindex="0"', "")


def page(*arguments, **options):
    return Html(f"<main>{html(*arguments, **options)}</main>").css_first("main")


def card(text, kinds=""):
    post = document(text, kinds)
    return Html(f"<main>{Renderer().excerpt(post, own_beginning(post))}</main>").css_first("main")


def texts(node, selector):
    return [each.text() for each in node.css(selector)]

"""Discourse's records, and how the public ones become posts. The API, saved JSON and backups share this."""

from typing import NamedTuple

import msgspec

from threadseek.forum.importers.censor import Censor
from threadseek.forum.importers.guest_access import DELETED, PRIVATE_FORUM, Forum
from threadseek.forum.importers.markup.html import html_to_text
from threadseek.forum.importers.markup.text import LimitError, check_size
from threadseek.forum.post import Post, to_timestamp

PRIVATE_MESSAGE = "private message"
SHARED_DRAFT = "shared draft"
PRIVATE_REPLY = "private reply"
# Plugins that close a category's topics without restricting it: its custom field, and their own switch.
CLOSING_PLUGINS = {
    "private_topics_enabled": "private_topics_enabled",
    "lockdown_enabled": "category_lockdown_enabled",
}
_REGULAR, _MODERATOR_POST, _SMALL_ACTION = 1, 2, 3


class Message(msgspec.Struct):
    """A post as Discourse has it. Fields that are not named here are never kept."""

    id: int
    topic_id: int
    post_number: int
    cooked: str | None = None
    created_at: str | None = None
    user_id: int | None = None
    username: str | None = None
    reply_to_post_number: int | None = None
    post_type: int = _REGULAR
    hidden: bool | None = None
    deleted_at: str | None = None
    user_deleted: bool | None = None
    accepted_answer: bool | None = None
    staff: bool | None = None
    # Lists of posts say a little about each one's topic.
    topic_slug: str | None = None
    topic_title: str | None = None
    category_id: int | msgspec.UnsetType | None = msgspec.UNSET

    @property
    def place(self) -> str:
        """How replies and quotations name this post."""
        return f"{self.topic_id}/{self.post_number}"


class Topic(msgspec.Struct):
    id: int
    title: str | None = None
    slug: str | None = None
    category_id: int | None = None
    archetype: str = "regular"
    visible: bool = True
    deleted_at: str | None = None
    user_id: int | None = None  # who began it
    is_shared_draft: bool | None = None
    destination_category_id: int | None = None  # of a shared draft
    private_replies: bool | str | None = None  # a plugin's: others see only the asker's and the staff's posts


class Category(msgspec.Struct):
    id: int
    name: str
    read_restricted: bool = False
    parent_category_id: int | None = None
    topic_count: int | None = None
    topic_url: str | None = None  # of the topic that describes it, which is not counted
    subcategory_ids: list[int] | None = None
    subcategory_list: list["Category"] = []
    custom_fields: dict[str, object] | None = None


class Site(NamedTuple):
    """What holds for all of a site's posts."""

    base_url: str
    censor: Censor


def is_on(field: object) -> bool:
    """Custom fields are text, in which plugins spell truth in several ways."""
    return str(field or "").lower() not in ("", "f", "false", "0")


def as_forums(categories: list[Category]) -> dict[str, Forum]:
    forums = {}
    for category in categories:
        parent = str(category.parent_category_id) if category.parent_category_id else None
        is_closed = any(is_on((category.custom_fields or {}).get(field)) for field in CLOSING_PLUGINS)
        forums[str(category.id)] = Forum(
            category.name, parent, not category.read_restricted, excluded=PRIVATE_FORUM if is_closed else None
        )
        forums |= as_forums(category.subcategory_list)
    return forums


def why_topic_is_hidden(topic: Topic, category_is_open: bool) -> str | None:
    if topic.archetype not in ("regular", "banner"):
        return PRIVATE_MESSAGE
    if not category_is_open:
        return PRIVATE_FORUM
    if topic.is_shared_draft or topic.destination_category_id:
        return SHARED_DRAFT
    return DELETED if topic.deleted_at else None if topic.visible else "unlisted topic"


def why_post_is_hidden(message: Message, topic: Topic) -> str | None:
    if message.post_type == _SMALL_ACTION:  # "closed this topic"
        return "automatic notice"
    if message.post_type not in (_REGULAR, _MODERATOR_POST):
        return "whisper"
    is_askers = message.post_number == 1 or (message.user_id is not None and message.user_id == topic.user_id)
    if is_on(topic.private_replies) and not (is_askers or message.staff):
        return PRIVATE_REPLY
    return DELETED if message.deleted_at or message.user_deleted else "hidden" if message.hidden else None


class Places:
    """Where the public posts stand, gathered before any is converted."""

    def __init__(self) -> None:
        self.ids: dict[str, str] = {}
        self._first: dict[int, int] = {}

    def add(self, message: Message, topic: Topic) -> None:
        if not why_post_is_hidden(message, topic):
            self.ids[message.place] = str(message.id)
            number = message.post_number
            self._first[message.topic_id] = min(number, self._first.get(message.topic_id, number))

    def is_first(self, message: Message) -> bool:
        return self._first.get(message.topic_id) == message.post_number


def to_post(message: Message, topic: Topic, places: Places, forum: str | None, site: Site) -> Post | str:
    """The post, or the reason for leaving it out."""
    if reason := why_post_is_hidden(message, topic):
        return reason
    base_url, censor = site
    try:
        check_size(len(message.cooked or ""))
        text = html_to_text(censor.html(message.cooked or ""), base_url and f"{base_url}/")
        title = topic.title and censor.text(topic.title)
        if message.created_at:
            to_timestamp(message.created_at)
    except LimitError as error:
        return error.reason
    except ValueError:
        return "unreadable date"
    parent = places.ids.get(f"{topic.id}/{message.reply_to_post_number}")
    slug = topic.slug if title == topic.title else None  # it would spell out the censored word
    cited = (places.ids.get(place) for place in text.cites if place.startswith(f"{topic.id}/"))
    return Post(
        thread_id=str(topic.id),
        post_id=str(message.id),
        body=text.body,
        title=title if places.is_first(message) else None,
        author_id=None if message.user_id is None else str(message.user_id),
        author_name=message.username or None,  # the full name is not shown on every site
        created_at=message.created_at or None,
        parent_id=parent,
        accepted=bool(message.accepted_answer),
        forum=forum,
        url=f"{base_url}/t/{slug or 'topic'}/{message.place}" if base_url else None,
        cites=tuple(post_id for post_id in cited if post_id),
        formatting=text.formatting,
        post_number=message.post_number,
        parent_missing=bool(message.reply_to_post_number) and parent is None,
    )

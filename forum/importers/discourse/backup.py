"""What a guest, or an ordinary member, may read of a Discourse backup."""

from collections.abc import Iterator
from contextlib import closing
from datetime import date
from pathlib import Path

from threadseek.forum.errors import InputError
from threadseek.forum.importers.censor import Censor
from threadseek.forum.importers.discourse.postgres import PostgresDump
from threadseek.forum.importers.discourse.posts import (
    CLOSING_PLUGINS,
    SHARED_DRAFT,
    Message,
    Places,
    Site,
    Topic,
    is_on,
    to_post,
    why_topic_is_hidden,
)
from threadseek.forum.importers.discourse.watched_words import censor_of_words
from threadseek.forum.importers.guest_access import (
    ORPHANED,
    PRIVATE_FORUM,
    Forum,
    leave_post_out,
    private_unless_vouched,
    public_forums,
)
from threadseek.forum.importers.source import Source
from threadseek.forum.importers.sql.tables import Row, Tables
from threadseek.forum.post import Post
from threadseek.forum.settings import ImportSettings

_POST_COLUMNS = "id topic_id post_number post_type hidden deleted_at user_deleted user_id"
_ALL_MEMBERS = "10"  # the group trust_level_0
_CENSOR = "2"  # a watched word's action


def backup_posts(path: Path, source: Source, settings: ImportSettings) -> Iterator[Post]:
    with closing(PostgresDump(path)) as dump:
        tables = Tables(dump)
        if not tables.has("posts", "cooked post_number"):
            raise InputError(path, "this PostgreSQL dump is not Discourse's, the only kind that is supported")
        try:
            yield from _Backup(tables, source, settings).posts()
        except ValueError as error:
            raise InputError(path, "an id or a date in it is malformed") from error


class _Backup:
    """The tables are taken in the order of the dump where possible, so that it is decompressed few times."""

    def __init__(self, tables: Tables, source: Source, settings: ImportSettings) -> None:
        self._tables, self._source, self._settings = tables, source, settings
        drafts = {topic for (topic,) in tables.optional_rows("shared_drafts", "topic_id")}
        self._site_settings = tables.lookup("site_settings", "name value")
        self._fields = self._read_topic_fields()
        self._doubt = self._doubt_about_guests()
        self._topics = self._read_topics(drafts)
        self._usernames, self._staff = self._read_users()
        censor = self._read_censor()
        base_url = tables.optional_lookup("backup_metadata", "name value").get("base_url", "")
        self._site = Site((settings.base_url or base_url).rstrip("/"), censor)
        forums = self._read_categories()
        needs_login = is_on(self._site_settings.get("login_required")) and not settings.as_member
        self._known = set(forums)
        self._public = {} if needs_login else public_forums(source.name, forums, settings.public_forums)

    def posts(self) -> Iterator[Post]:
        return private_unless_vouched(self._source, self._posts(), self._settings, self._doubt)

    def _posts(self) -> Iterator[Post]:
        tables, source, topics = self._tables, self._source, self._topics
        hidden = {
            topic.id: why_topic_is_hidden(topic, str(topic.category_id) in self._public)
            for topic in topics.values()
            if not topic.category_id or str(topic.category_id) in self._known
        }
        source.withdrawn_threads += [str(topic) for topic, reason in hidden.items() if reason]
        solutions = self._read_plugin_solutions()
        places = Places()
        for message in map(self._message, tables.rows("posts", _POST_COLUMNS)):
            if topic := topics.get(message.topic_id):
                places.add(message, topic)
        for *row, created_at, reply_to, cooked in tables.rows(
            "posts", f"{_POST_COLUMNS} created_at reply_to_post_number cooked"
        ):
            message = self._message(row)
            if message.topic_id not in hidden:
                source.left_out[ORPHANED] += 1
                continue
            message.cooked, message.created_at = cooked, _as_in_the_api(created_at)
            message.reply_to_post_number, message.accepted_answer = int(reply_to or 0), row[0] in solutions
            topic = topics[message.topic_id]
            forum = self._public.get(str(topic.category_id))
            post = hidden[topic.id] or to_post(message, topic, places, forum, self._site)
            if isinstance(post, str):
                leave_post_out(source, row[0], post)
            else:
                yield post

    def _doubt_about_guests(self) -> str | None:
        """The server's environment can require login unseen, but then guests view no topics."""
        last_view = last_guest_view = ""
        for day, user in self._tables.optional_rows("topic_views", "viewed_at user_id"):
            last_view = max(last_view, day)
            last_guest_view = last_guest_view if user else max(last_guest_view, day)
        if not last_view:
            is_stated = "login_required" in self._site_settings
            return None if is_stated else "the backup does not show whether the site requires login"
        day_before = date.fromisoformat(last_view[:10]).toordinal() - 1
        if last_guest_view and date.fromisoformat(last_guest_view[:10]).toordinal() >= day_before:
            return None
        return "no guest viewed a topic in the backup's last two days, so the site may require login"

    def _read_topic_fields(self) -> dict[str, list[tuple[str, str]]]:
        """The topic and value of each custom field that matters here."""
        fields: dict[str, list[tuple[str, str]]] = {"private_replies": [], "accepted_answer_post_id": []}
        for name, value, topic in self._tables.optional_rows("topic_custom_fields", "name value", "topic_id"):
            if name in fields:
                fields[name].append((topic, value))
        return fields

    def _read_topics(self, drafts: set[str]) -> dict[int, Topic]:
        marked = self._fields["private_replies"] if self._runs("private_replies_enabled") else []
        with_private_replies = {topic for topic, value in marked if is_on(value)}
        rows = self._tables.rows(
            "topics", "id title slug category_id archetype visible deleted_at", "user_id"
        )
        return {
            int(topic): Topic(
                int(topic),
                title,
                slug,
                int(category or 0),
                archetype,
                visible == "t",
                deleted_at,
                int(asker) if asker else None,
                is_shared_draft=topic in drafts,
                private_replies=topic in with_private_replies,
            )
            for topic, title, slug, category, archetype, visible, deleted_at, asker in rows
        }

    def _read_users(self) -> tuple[dict[str, str], set[str]]:
        """Names, and the staff whose private replies are shown: none, if the plugin has groups of its own."""
        has_groups = any("private_replies" in name and "groups" in name for name in self._site_settings)
        names, staff = {}, set()
        for user, name, *ranks in self._tables.rows("users", "id username", "admin moderator"):
            names[user] = name
            if "t" in ranks and not has_groups:
                staff.add(user)
        return names, staff

    def _read_censor(self) -> Censor:
        rows = self._tables.optional_rows("watched_words", "word action", "case_sensitive")
        words = [(word, exact == "t") for word, action, exact in rows if action == _CENSOR]
        are_patterns = is_on(self._site_settings.get("watched_words_regular_expressions"))
        return censor_of_words(self._source.name, words, are_patterns)

    def _read_categories(self) -> dict[str, Forum]:
        tables = self._tables
        rows = list(tables.rows("categories", "id name parent_category_id read_restricted"))
        excluded = {
            category: PRIVATE_FORUM
            for category, field, value in tables.optional_rows(
                "category_custom_fields", "category_id name value"
            )
            if field in CLOSING_PLUGINS and is_on(value) and self._runs(CLOSING_PLUGINS[field])
        }
        excluded[self._site_settings.get("shared_drafts_category", "")] = SHARED_DRAFT
        admitting = tables.optional_rows("category_groups", "category_id group_id")
        for_members = {
            each for each, group in admitting if group == _ALL_MEMBERS and self._settings.as_member
        }
        return {
            category: Forum(
                name,
                parent or None,
                restricted == "f" or category in for_members,
                True,
                excluded.get(category),
            )
            for category, name, parent, restricted in rows
        }

    def _read_plugin_solutions(self) -> set[str]:
        """From the Solved plugin's newest table. Before it had any, it used a custom field."""
        tables = self._tables
        for table in ("discourse_solved_topic_answers", "discourse_solved_solved_topics"):
            if tables.has(table, "answer_post_id"):
                return {row[0] for row in tables.rows(table, "answer_post_id")}
        return {post for _, post in self._fields["accepted_answer_post_id"]}

    def _runs(self, plugin: str) -> bool:
        """The environment may have switched it on, so only a stated "off" counts."""
        return is_on(self._site_settings.get(plugin, "t"))

    def _message(self, row: Row) -> Message:
        post, topic, number, kind, hidden, deleted_at, user_deleted, user = row
        return Message(
            int(post),
            int(topic),
            int(number),
            user_id=int(user) if user else None,
            username=self._usernames.get(user),
            post_type=int(kind),
            hidden=hidden != "f",
            deleted_at=deleted_at,
            user_deleted=user_deleted != "f",
            staff=user in self._staff,
        )


def _as_in_the_api(timestamp: str) -> str:
    """To the millisecond, so that a post from the live site is the same post as its backup."""
    seconds, _, fraction = timestamp.replace(" ", "T").partition(".")
    return timestamp and f"{seconds}.{fraction[:3]:0<3}Z"

"""A live site's categories. A large site loads them lazily, and then names only those that are asked for."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import count

import msgspec

from threadseek.forum.importers.discourse.client import Client, LoginRequiredError, StatusError
from threadseek.forum.importers.discourse.posts import Category, Topic, as_forums, why_topic_is_hidden
from threadseek.forum.importers.guest_access import Forum, public_forums


class SiteFacts(msgspec.Struct):
    categories: list[Category] = []
    lazy_load_categories: bool | None = None
    censored_regexp: object = None


class _Page(msgspec.Struct):
    category_list: SiteFacts


class _Single(msgspec.Struct):
    category: Category


def site_facts(client: Client, notes: list[str]) -> SiteFacts:
    try:
        facts = client.get("/site.json", SiteFacts)
    except LoginRequiredError:
        raise
    except StatusError:
        notes.append("The site does not serve /site.json, so its censored words are not applied to titles.")
        return SiteFacts(_all_pages(client))
    if facts.lazy_load_categories or not facts.categories:
        facts.categories += _all_pages(client, optional=True)
    return facts


def _all_pages(client: Client, optional: bool = False) -> list[Category]:
    found: dict[int, Category] = {}
    for number in count(1):
        try:
            page = client.get(f"/categories.json?include_subcategories=true&page={number}", _Page)
        except StatusError as error:
            if isinstance(error, LoginRequiredError) or not (optional or found):
                raise
            break
        known = len(found)
        found |= {category.id: category for category in page.category_list.categories}
        if len(found) == known:
            break
    return list(found.values())


class Categories:
    def __init__(self, client: Client, named: Sequence[str]) -> None:
        self._client, self._named = client, named
        self._asked: set[int] = set()
        self.known: dict[int, Category] = {}

    def learn(self, categories: Iterable[Category]) -> None:
        """The first record of a category is kept, as lists of topics carry only short ones."""
        for category in categories:
            if category.id not in self.known:
                self.known[category.id] = category
                vars(self).pop("public", None)
                self.learn(category.subcategory_list)

    def complete(self, wanted: Iterable[int | None]) -> None:
        """Ask for those that are not known yet, and for all relatives that the known ones mention."""
        missing = {each for each in wanted if each}
        missing |= {int(name) for name in self._named if name.strip().isdecimal()}
        while True:
            for category in self.known.values():
                missing.update(category.subcategory_ids or (), [category.parent_category_id or category.id])
            if not (missing := missing - self.known.keys() - self._asked):
                return
            for category_id in sorted(missing):
                self._asked.add(category_id)
                with suppress(StatusError):
                    self.learn([self._client.get(f"/c/{category_id}/show.json", _Single).category])

    @property
    def forums(self) -> dict[str, Forum]:
        """A guest is served no category beneath a closed one, so a parent that we lack is open."""
        forums = as_forums(list(self.known.values()))
        return {
            key: forum if forum.parent in forums else forum._replace(parent=None)
            for key, forum in forums.items()
        }

    def descriptions(self) -> set[str]:
        """The ids of the topics "About the … category", which their counts leave out."""
        return {(category.topic_url or "").rpartition("/")[2] for category in self.known.values()}

    def unknown_names(self) -> list[str]:
        names = {
            name for each in self.known.values() for name in (str(each.id), each.name.strip().casefold())
        }
        return [name for name in self._named if name.strip().casefold() not in names]

    @cached_property
    def public(self) -> dict[str, str]:
        """Names by id."""
        unknown = self.unknown_names()
        named = [name for name in self._named if name not in unknown]
        return public_forums(self._client.address, self.forums, named) if named or not unknown else {}

    def why_hidden(self, topic: Topic) -> str | None:
        """What a guest is served is public, even if its category cannot be looked up."""
        is_unknown = topic.category_id not in self.known
        return why_topic_is_hidden(
            topic, str(topic.category_id) in self.public or (is_unknown and not self._named)
        )

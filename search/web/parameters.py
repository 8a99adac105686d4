"""What each route accepts. The same definitions check requests and describe them in OpenAPI."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from threadseek.forum.errors import QueryError
from threadseek.forum.limits import MAX_QUERY_CHARACTERS, MAX_QUESTION_CHARACTERS, MAX_RESULTS

RESULTS_PER_PAGE = 10
LAST_PAGE = MAX_RESULTS // RESULTS_PER_PAGE
MAX_LIST = 50  # for lists in which each entry costs a search or a whole thread
# A character is up to four bytes, and each byte is three when percent-encoded.
MAX_REQUEST_BYTES = 12 * MAX_QUESTION_CHARACTERS + 4096

Query = Annotated[str, Meta(max_length=MAX_QUERY_CHARACTERS, description="Words, phrases and filters.")]
Question = Annotated[str, Meta(max_length=MAX_QUESTION_CHARACTERS, description="A question in plain words.")]
Limit = Annotated[int, Meta(ge=1, le=MAX_RESULTS, description="How many to return.")]
ShortLimit = Annotated[int, Meta(ge=1, le=MAX_LIST, description="How many to return.")]
Offset = Annotated[int, Meta(ge=0, le=MAX_RESULTS - 1, description="How many to skip.")]
Page = Annotated[int, Meta(ge=1, le=LAST_PAGE)]
AsTyped = Annotated[bool, Meta(description="Search for the words as typed, without correcting slips.")]
Sort = Literal["relevance", "newest", "oldest"]


class NoParameters(msgspec.Struct):
    pass


class HealthCheck(msgspec.Struct):
    fresh: Annotated[bool, Meta(description="Answer 503 if the site is stale, too.")] = False


class Matching(msgspec.Struct):
    q: Query = ""
    posts: Annotated[bool, Meta(description="Return posts instead of threads.")] = False


class Search(Matching):
    sort: Sort = "relevance"
    limit: Limit = RESULTS_PER_PAGE
    offset: Offset = 0
    explain: Annotated[bool, Meta(description="Give each feature's share of the score.")] = False
    literal: AsTyped = False


class SearchPage(Matching):
    sort: Sort = "relevance"
    page: Page = 1
    literal: AsTyped = False


class Narrowing(msgspec.Struct):
    """The fields of the form that adds filters to a query."""

    phrase: Query = ""
    author: Query = ""
    after: Query = ""
    before: Query = ""


class Ask(msgspec.Struct):
    q: Question = ""
    limit: Limit = 5
    literal: AsTyped = False


class Suggest(msgspec.Struct):
    q: Annotated[str, Meta(max_length=MAX_QUERY_CHARACTERS, description="What has been typed so far.")] = ""
    limit: ShortLimit = 8


class Similar(msgspec.Struct):
    limit: ShortLimit = 5


class Unanswered(msgspec.Struct):
    forum: Annotated[str, Meta(description="Only this forum's questions.")] = ""
    limit: ShortLimit = RESULTS_PER_PAGE
    offset: Annotated[int, Meta(ge=0, description="How many to skip.")] = 0


class UnansweredPage(msgspec.Struct):
    forum: str = ""
    page: Annotated[int, Meta(ge=1)] = 1


class ThreadPage(msgspec.Struct):
    q: Query = ""  # its words are highlighted
    view: Literal["tree", "time"] = "tree"
    page: Annotated[int, Meta(ge=1)] = 1
    post: str = ""  # turn to the page that holds this post
    only: str = ""  # show only this post's ancestors and replies
    whole: str = ""  # do not shorten this post


Parameters = TypeVar("Parameters", bound=msgspec.Struct)


def parse(shape: type[Parameters], given: Mapping[str, Any]) -> Parameters:
    """An empty value, as a form sends for a blank field, means the default."""
    values = {name: value for name, value in given.items() if value != ""}
    try:
        return msgspec.convert(values, shape, strict=False)
    except msgspec.ValidationError as error:
        name = re.findall(r"`\$\.(\w+)`", str(error))[-1]
        raise QueryError(f"“{name}” must be {_expected(schemas_of(shape)[name])}.") from error


def schemas_of(shape: type[msgspec.Struct]) -> dict[str, dict[str, Any]]:
    """Each parameter's JSON Schema, by name."""
    return dict(msgspec.json.schema(shape)["$defs"][shape.__name__]["properties"])


def _expected(schema: Mapping[str, Any]) -> str:
    if "enum" in schema:
        return "one of " + ", ".join(schema["enum"])
    if "maxLength" in schema:
        return f"text within the limit of {schema['maxLength']:,} characters"
    if "maximum" in schema:
        return f"a whole number from {schema['minimum']} to the limit of {schema['maximum']:,}"
    return {"boolean": "true or false", "integer": "a whole number from 1"}.get(schema["type"], "text")

"""The OpenAPI 3.1 description, generated from the types that the API reads and returns."""

import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NamedTuple

import msgspec

from threadseek.search.web.parameters import schemas_of

PATH_VALUE = re.compile(r"<id:(\w+)>")


class Failure(msgspec.Struct):
    """The body of every error."""

    error: str
    status: int


class Operation(NamedTuple):
    name: str
    rule: str
    methods: tuple[str, ...]
    summary: str
    accepts: type[msgspec.Struct]
    returns: Any


def describe(operations: Sequence[Operation], title: str, address: str) -> dict[str, Any]:
    (failure, *documents), components = msgspec.json.schema_components(
        [Failure, *(operation.returns for operation in operations)],
        ref_template="#/components/schemas/{name}",
    )
    paths = {
        PATH_VALUE.sub(r"{\1}", operation.rule): {
            method.lower(): _method(operation, method, document, failure) for method in operation.methods
        }
        for operation, document in zip(operations, documents, strict=True)
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": f"{title} API", "version": version("threadseek")},
        "servers": [{"url": address}],
        "paths": paths,
        "components": {"schemas": components},
    }


def _method(operation: Operation, method: str, document: object, failure: object) -> dict[str, Any]:
    fields = schemas_of(operation.accepts)
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in PATH_VALUE.findall(operation.rule)
    ]
    responses = {
        "200": {"description": operation.summary, **_json(document)},
        "400": {"description": "A parameter is malformed or past its limit.", **_json(failure)},
        "503": {"description": "The search engine cannot answer.", **_json(failure)},
    }
    if in_path:
        responses["404"] = {"description": "There is no such thread.", **_json(failure)}
    common = {"summary": operation.summary, "responses": responses}
    if method == "POST":
        body = _json({"type": "object", "properties": fields})
        return {"operationId": f"{operation.name}_by_post", "requestBody": body, **common}
    in_query = [{"name": name, "in": "query", "schema": schema} for name, schema in fields.items()]
    return {"operationId": operation.name, "parameters": in_path + in_query, **common}


def _json(schema: object) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}

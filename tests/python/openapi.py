"""Holds the service's answers to the OpenAPI document that it serves."""

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

import pytest

from projects import ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
sys.path.append(str(CACHE / "patchvet-build/tools/schemas"))
fastjsonschema = pytest.importorskip("fastjsonschema", reason="run scripts/install-test-tools")

FILE = json.loads((ROOT / "src/service/openapi.json").read_text())


def closed(schema):
    """A field that the file leaves out is to fail too."""
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False} if "properties" in schema else {}
    return strict | {key: closed(value) for key, value in schema.items()}


@cache
def validator(schema_text, document_text):
    components = json.loads(document_text)["components"]
    schema = closed({"allOf": [json.loads(schema_text)], "components": components})
    schema["$schema"] = "http://json-schema.org/draft-04/schema#"
    return fastjsonschema.compile(schema, use_default=False, use_formats=False)


def check_answer(document_text, method, target, answer):
    path = target.partition("?")[0]
    routes = [r for r in FILE["paths"] if re.fullmatch(re.sub(r"{\w+}", "[^/]+", r), path)]
    operation = routes and FILE["paths"][routes[0]].get(method.lower())
    if not operation:
        assert answer.status in (401, 404, 405)
        return
    response = operation["responses"][str(answer.status)]
    if "$ref" in response:
        response = FILE["components"]["responses"][response["$ref"].rpartition("/")[2]]
    assert all(name in answer.headers for name in response.get("headers", ()))
    kind = answer.headers.get_content_type()
    schema = response["content"][kind]["schema"]
    if kind == "application/json":
        validator(json.dumps(schema), document_text)(answer.json)

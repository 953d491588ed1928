"""A schema as a visitor types or pastes it."""

import json

from ..configuration.schema import SCHEMA_EXAMPLE, Schema, tidy_schema
from ..errors import DataError
from ..serving.routes.answer import AnswerBody


def typed_schema(text: str) -> Schema:
    """Parse a schema. The text itself must never reach a pipeline, which would take it for a file's name."""
    try:
        schema = tidy_schema(json.loads(text))
    except json.JSONDecodeError as error:
        fault = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
        raise DataError(f"The schema is not JSON: {fault}. A valid schema: {SCHEMA_EXAMPLE}") from None
    except RecursionError:
        raise DataError(f"The schema is nested too deeply. A valid schema: {SCHEMA_EXAMPLE}") from None
    if not schema:
        raise DataError(f"The schema names no slots. A valid schema: {SCHEMA_EXAMPLE}")
    AnswerBody.model_validate({"schema": schema}).options()  # refuses one that is too large for `todkit serve`
    return schema

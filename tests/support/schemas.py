"""The program's own JSON Schemas, in the hands of the jsonschema package."""

import json
import subprocess
from functools import cache

from jsonschema import Draft202012Validator
from workbench import PROGRAM


@cache
def validator(*words):
    schema = json.loads(subprocess.check_output([PROGRAM, "schema", *words]))
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def results_validator(command):
    return validator("results", *command.split())

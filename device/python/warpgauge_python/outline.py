"""What a Python file defines, read without running it."""

import ast
import io
import operator
import re
import tokenize
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .report import Json

Definition = ast.FunctionDef | ast.ClassDef

OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: lambda base, power: base**power if abs(power) <= 64 else None,
    ast.LShift: lambda value, bits: value << bits if bits <= 64 else None,
}


def names_in(node: ast.AST, context: type = ast.Load) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def assigned_by(statement: ast.stmt) -> set[str]:
    has_value = isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None
    return names_in(statement, ast.Store) if has_value else set()


def number_of(node: ast.expr, known: Json) -> Any:
    """The value of plain arithmetic, else None."""
    value: Any = None
    if isinstance(node, ast.Constant):
        value = node.value
    elif isinstance(node, ast.Name):
        value = known.get(node.id)
    elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("constexpr") and node.args:
        value = number_of(node.args[0], known)
    elif isinstance(node, ast.BinOp):
        try:
            value = OPERATORS[type(node.op)](number_of(node.left, known), number_of(node.right, known))
        except (ArithmeticError, KeyError, TypeError, ValueError):
            return None
    return value if type(value) in (int, float) and abs(value) < 2**63 else None


def bindings(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Name):
        yield target.id, value
    elif isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for pair in zip(target.elts, value.elts, strict=False):
            yield from bindings(*pair)


def constants_of(module: ast.Module) -> Json:
    constants: Json = {}
    for statement in module.body:
        numbers: Json = {}
        if isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value is not None:
            for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                numbers |= {name: number_of(value, constants) for name, value in bindings(target, statement.value)}
        constants |= {name: numbers.get(name) for name in sorted(assigned_by(statement))}
    return constants


def reached_from(roots: set[str], module: ast.Module) -> set[str]:
    """The global names that these may depend on."""
    reached = set(roots)
    while True:
        before = len(reached)
        for statement in module.body:
            if reached & ({statement.name} if isinstance(statement, Definition) else assigned_by(statement)):
                reached |= names_in(statement)
        if len(reached) == before:
            return reached


def parameters_of(definition: Definition) -> list[Json]:
    if isinstance(definition, ast.ClassDef):
        methods = [each for each in definition.body if isinstance(each, ast.FunctionDef) and each.name == "forward"]
        return parameters_of(methods[0])[1:] if methods else []
    positional = definition.args.posonlyargs + definition.args.args
    required = positional[: len(positional) - len(definition.args.defaults)]
    everything = positional + definition.args.kwonlyargs
    annotations = {each: ast.unparse(each.annotation) for each in everything if each.annotation}
    return [
        {
            "name": each.arg,
            "is_option": each not in required or annotations.get(each, "").endswith("constexpr"),
            "annotation": annotations.get(each, ""),
        }
        for each in everything
    ]


def is_triton_kernel(definition: Definition) -> bool:
    return any(re.match(r"(triton\.)?jit\b(?!\.)", ast.unparse(each)) for each in definition.decorator_list)


def describe(definition: Definition, module: ast.Module, kernels: set[str]) -> Json:
    return {
        "name": definition.name,
        "line": definition.lineno,
        "is_class": isinstance(definition, ast.ClassDef),
        "is_triton_kernel": definition.name in kernels,
        "parameters": parameters_of(definition),
        "uses": sorted(reached_from({definition.name}, module) - {definition.name}),
    }


def comments_of(source: bytes, definitions: list[Definition]) -> list[Json]:
    """Each with the line of the definition that it stands right above, if any."""
    tokens = tokenize.tokenize(io.BytesIO(source).readline)
    comments = {token.start[0]: token for token in tokens if token.type == tokenize.COMMENT}
    owners: dict[int, int] = {}
    for definition in definitions:
        first = min(each.lineno for each in [definition, *definition.decorator_list])
        while first - 1 in comments and comments[first - 1].start[1] == 0:
            first -= 1
        owners |= dict.fromkeys(range(first, definition.lineno), definition.lineno)
    return [{"line": line, "text": each.string[1:], "owner": owners.get(line, 0)} for line, each in comments.items()]


def read(path: str) -> Json:
    source = Path(path).read_bytes()
    try:
        module = ast.parse(source, path)
        compile(module, path, "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return {"error": getattr(error, "msg", None) or repr(error), "line": getattr(error, "lineno", None) or 0}
    definitions = [statement for statement in module.body if isinstance(statement, Definition)]
    kernels = {definition.name for definition in definitions if is_triton_kernel(definition)}
    imports = [statement for statement in module.body if isinstance(statement, ast.ImportFrom)]
    return {
        "definitions": [describe(definition, module, kernels) for definition in definitions],
        "imported": [alias.asname or alias.name for statement in imports for alias in statement.names],
        "constants": [
            {"name": name, "value": value, "uses": sorted(reached_from({name}, module) - {name})}
            for name, value in constants_of(module).items()
        ],
        "comments": comments_of(source, definitions),
    }

"""`make mutations`: makes each small change to the diagnosis in turn, and sees whether `make quick` fails."""

import ast
import os
import resource
import signal
import sys
from copy import deepcopy
from importlib import import_module
from importlib.machinery import SourceFileLoader
from multiprocessing import get_context
from pathlib import Path

import pytest

from lab import ROOT

_OPPOSITES = [
    *((ast.And, ast.Or), (ast.BitAnd, ast.BitOr), (ast.Add, ast.Sub), (ast.Eq, ast.NotEq)),
    *((ast.Is, ast.IsNot), (ast.In, ast.NotIn), (ast.Lt, ast.LtE), (ast.Gt, ast.GtE)),
    *(("min", "max"), ("any", "all"), (True, False)),
]
_OTHER = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
_SLOW_TO_IMPORT = ("kubernetes_asyncio.client", "pydantic_settings", "prometheus_client", "yaml")
_CPU_SECONDS_EACH = 60
_BYTES_EACH = 2 * 2**30


def mutate(node):
    """Changes the node in place. Returns whether it is of a kind that can be changed."""
    match node:
        case ast.BoolOp(op=op) | ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in _OTHER:
            node.op = _OTHER[type(op)]()
        case ast.Compare(ops=[op, *_]):
            node.ops[0] = _OTHER[type(op)]()
        case ast.UnaryOp(op=ast.Not() | ast.Invert()):
            node.operand = ast.UnaryOp(node.op, node.operand)
        case ast.If() | ast.IfExp():
            node.test = ast.UnaryOp(ast.Not(), node.test)
        case ast.Call(func=ast.Name(id=name)) if name in _OTHER:
            node.func.id = _OTHER[name]
        case ast.Constant(value=bool(value)):
            node.value = _OTHER[value]
        case _:
            return False
    return True


def statements(tree):
    """The nodes inside functions, without type annotations."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    hints = [getattr(node, name, None) for node in ast.walk(tree) for name in ("annotation", "returns")]
    in_hints = {node for hint in filter(None, hints) for node in ast.walk(hint)}
    nodes = (node for function in functions for line in function.body for node in ast.walk(line))
    return [node for node in dict.fromkeys(nodes) if node not in in_hints]


def changes(path):
    for position, original in enumerate(statements(ast.parse(path.read_text()))):
        if mutate(changed := deepcopy(original)):
            yield position, changed


def is_caught(path, position):
    """Runs the quick tests in a process of its own, where that one module is loaded with its change."""
    if child := os.fork():
        return os.waitpid(child, 0)[1] != 0
    tree, get_code = ast.parse(path.read_text()), SourceFileLoader.get_code
    if position is not None:
        mutate(statements(tree)[position])
    code = compile(ast.fix_missing_locations(tree), path, "exec")
    SourceFileLoader.get_code = lambda self, name: code if Path(self.path) == path else get_code(self, name)
    # A change may make a loop endless, and what it collects with it.
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_EACH)
    resource.setrlimit(resource.RLIMIT_DATA, (_BYTES_EACH, _BYTES_EACH))
    os._exit(pytest.main(["-x", "-p", "no:terminal", "-p", "no:cacheprovider", "tests/quick"]))


def main(only=""):
    paths = sorted(path for path in (ROOT / "exporter/diagnose").rglob("*.py") if only in str(path))
    mutants = {
        (path, position): f"{path.relative_to(ROOT)}:{node.lineno}: {ast.unparse(node).splitlines()[0]}"
        for path in paths
        for position, node in changes(path)
    }
    for name in _SLOW_TO_IMPORT:
        import_module(name)
    if is_caught(paths[0], None):
        sys.exit("`make quick` fails without any change")
    with get_context("fork").Pool() as pool:
        caught = pool.starmap(is_caught, mutants, chunksize=1)
    for change, was_caught in zip(mutants.values(), caught, strict=True):
        if not was_caught:
            print("not caught:", change)
    print(f"{sum(caught)} of {len(caught)} changes were caught ({sum(caught) / len(caught):.1%}).")


if __name__ == "__main__":
    main(*sys.argv[1:])

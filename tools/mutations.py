"""`make mutations`: makes each small change to the code in turn, and sees whether `make quick` fails.

The tests are collected once. Each runs once unchanged, to record the lines that it reaches. Each mutant then
gets a fork, in which its code replaces the original's, and only the tests that reach its statement run.
A mutant that survives the likeliest `--most-tests` of them counts as not caught, so the share is a floor.
"""

import argparse
import ast
import gc
import os
import pickle
import random
import resource
import signal
import sys
import threading
import time
import traceback
from collections import Counter, defaultdict
from copy import deepcopy
from functools import _lru_cache_wrapper, cache, partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from pkgutil import walk_packages
from tempfile import TemporaryDirectory
from types import CodeType, FunctionType
from typing import NamedTuple

import pytest
from _pytest.runner import runtestprotocol

from lab import ROOT

MUTATED = ("exporter/rules", "exporter/simulation", "exporter/fixes")
LEAST_SHARE_CAUGHT = 0.85

_OPPOSITES = [
    *((ast.And, ast.Or), (ast.BitAnd, ast.BitOr), (ast.Add, ast.Sub), (ast.Eq, ast.NotEq)),
    *((ast.Is, ast.IsNot), (ast.In, ast.NotIn), (ast.Lt, ast.LtE), (ast.Gt, ast.GtE)),
    *(("min", "max"), ("any", "all"), (True, False)),
]
_OTHER = dict(_OPPOSITES) | {second: first for first, second in _OPPOSITES}
_ENDLESS = "endless"
_BYTES_EACH = 2 * 2**30

# Forks inherit these. A test is known by its position in `_tests`.
_tests = []
_seconds = {}
_tests_reaching = defaultdict(set)  # By file and line
_functions = defaultdict(list)  # By file
_cache_clearers = []
_catches = defaultdict(Counter)  # By file, then by test


class Mutant(NamedTuple):
    file: str
    position: int
    """In `nodes_in_functions`."""
    lines: range
    """Of the statement that holds the change."""
    description: str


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


def nodes_in_functions(tree):
    """Each with the innermost statement that holds it. Type annotations are left out."""
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    hints = [getattr(node, name, None) for node in ast.walk(tree) for name in ("annotation", "returns")]
    in_hints = {node for hint in filter(None, hints) for node in ast.walk(hint)}
    nodes = (node for function in functions for line in function.body for node in ast.walk(line))
    statements = [node for node in nodes if isinstance(node, ast.stmt)]
    return {node: each for each in statements for node in ast.walk(each) if node not in in_hints}


def mutants_of(path):
    for position, (node, statement) in enumerate(nodes_in_functions(ast.parse(path.read_text())).items()):
        if mutate(changed := deepcopy(node)):
            lines = range(statement.lineno, statement.end_lineno + 1)
            description = f"{path.relative_to(ROOT)}:{node.lineno}: {ast.unparse(changed).splitlines()[0]}"
            yield Mutant(str(path), position, lines, description)


def code_within(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_within(constant)


def install(mutant):
    """Every function that exists gets its new code, which also holds that of the closures it will make."""
    tree = ast.parse(Path(mutant.file).read_text())
    before = compile(tree, mutant.file, "exec")
    mutate(list(nodes_in_functions(tree))[mutant.position])
    after = compile(ast.fix_missing_locations(tree), mutant.file, "exec")
    changed = dict(zip(code_within(before), code_within(after), strict=True))
    for function in _functions[mutant.file]:
        function.__code__ = changed[function.__code__]


def in_a_fork(work, *arguments):
    """Its result, or `_ENDLESS` if it ran out of CPU time. An error of this tool ends the whole run."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(work(*arguments), pipe)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading, "rb") as pipe:
        result = pipe.read()
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGPROF:
        return _ENDLESS
    if not result:
        raise RuntimeError(f"no result from {work.__name__}{arguments}")
    return pickle.loads(result)


def fails(test):
    return any(report.failed for report in runtestprotocol(_tests[test], log=False))


def find_functions_and_caches(files):
    for module in walk_packages([str(ROOT / "exporter")], "exporter."):
        if module.name != "exporter.__main__":
            import_module(module.name)
    for each in gc.get_objects():
        if type(each) is FunctionType and each.__code__.co_filename in files:
            _functions[each.__code__.co_filename].append(each)
        if type(each) is FunctionType and each.__code__.co_qualname.startswith("cache_last."):
            last = each.__closure__[each.__code__.co_freevars.index("last")]
            _cache_clearers.append(partial(setattr, last, "cell_contents", None))
        if type(each) is _lru_cache_wrapper and each.__module__.startswith(("exporter", "tests")):
            _cache_clearers.append(each.cache_clear)


def clear_caches():
    """A cached result would hide both the lines behind it and their mutants."""
    for clear in _cache_clearers:
        clear()


def must_pass(test):
    if fails(test):
        pytest.exit(f"{_tests[test].nodeid} fails without any change")


def trace(test):
    lines, start = set(), time.process_time()

    def on_line(frame, _event, _argument):
        lines.add((frame.f_code.co_filename, frame.f_lineno))
        return on_line

    def on_call(frame, _event, _argument):
        return on_line if frame.f_code.co_filename in _functions else None

    clear_caches()
    sys.settrace(on_call)
    threading.settrace(on_call)  # An explanation runs in a thread.
    must_pass(test)
    sys.settrace(None)
    threading.settrace(None)
    _seconds[test] = time.process_time() - start
    for line in lines:
        _tests_reaching[line].add(test)


def first_to_fail(mutant, tests):
    install(mutant)
    clear_caches()
    # A change may make a loop endless, and what it collects with it.
    resource.setrlimit(resource.RLIMIT_DATA, (_BYTES_EACH, _BYTES_EACH))
    for test in tests:
        signal.setitimer(signal.ITIMER_PROF, 3 + 10 * _seconds[test])
        if fails(test):
            return test
    return None


@cache
def relevance_to(file):
    """Of each test file: high if its tests reach lines that few other tests do."""
    sizes, relevance = Counter(test.path for test in _tests), Counter()
    for tests in (tests for (name, _), tests in _tests_reaching.items() if name == file):
        for path in (_tests[test].path for test in tests):
            relevance[path] += 1 / len(tests) / sizes[path]
    return relevance


def likeliest_first(mutant):
    """The tests that reach it. Those that have caught most in its file go first. Then the test files take
    turns with their quickest tests, and a relevant one gets far more turns."""
    reaching = set().union(*(_tests_reaching[mutant.file, line] for line in mutant.lines))
    relevance, taken, turn = relevance_to(mutant.file), Counter(), {}
    for test in sorted(reaching, key=_seconds.get):
        taken[path := _tests[test].path] += 1
        turn[test] = taken[path] / relevance[path] ** 2
    return sorted(reaching, key=lambda test: (-_catches[mutant.file][test], turn[test]))


def catcher_of(mutant, most_tests):
    """A test, `_ENDLESS` or `None`."""
    catcher = in_a_fork(first_to_fail, mutant, likeliest_first(mutant)[: most_tests or None])
    _catches[mutant.file][catcher] += 1
    return catcher


class Run:
    """A pytest plugin, which takes over once the tests are collected."""

    def __init__(self, mutants, workers, most_tests):
        self.mutants, self.workers, self.most_tests, self.catchers = mutants, workers, most_tests, []

    def pytest_runtestloop(self, session):
        if session.testsfailed:
            return None  # pytest reports what it could not collect.
        _tests.extend(session.items)
        find_functions_and_caches({mutant.file for mutant in self.mutants})
        for test in range(len(_tests)):
            trace(test)
        gc.collect()
        gc.freeze()  # Or each fork's first full collection would copy every page.
        with get_context("fork").Pool(self.workers) as pool:
            catchers = pool.imap(partial(catcher_of, most_tests=self.most_tests), self.mutants)
            for mutant, catcher in zip(self.mutants, catchers, strict=True):
                self.catchers.append(catcher)
                if catcher is None:
                    print("not caught:", mutant.description, flush=True)
        # A test that fails when it is run again, or later, has caught nothing.
        for test in set(self.catchers) - {None, _ENDLESS}:
            must_pass(test)
        return True


def run(mutants, workers, most_tests, tests=("tests/quick",)):
    """Whether each mutant was caught."""
    plugin = Run(mutants, workers, most_tests)
    flags = ["-qq", "--tb=no", "--assert=plain", "--capture=sys", "-p", "no:cacheprovider"]
    with TemporaryDirectory() as folder:
        os.environ["PYTEST_DEBUG_TEMPROOT"] = folder  # A fork does not remove its `tmp_path`.
        if pytest.main([*flags, *tests], plugins=[plugin]) != pytest.ExitCode.OK:
            sys.exit("The run did not finish.")
    return [catcher is not None for catcher in plugin.catchers]


def all_mutants(only=""):
    roots = [(ROOT / each).resolve(strict=True) for each in MUTATED]
    paths = [path for root in roots for path in (sorted(root.rglob("*.py")) if root.is_dir() else [root])]
    return [mutant for path in paths if only in str(path.relative_to(ROOT)) for mutant in mutants_of(path)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="part of a path")
    parser.add_argument("--sample", type=int, help="how many of the mutants to try")
    parser.add_argument("--seed", type=int, default=1, help="picks the sample")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--most-tests", type=int, default=100, help="for each mutant; 0 is all that reach it")
    options = parser.parse_args()
    if not (mutants := all_mutants(options.only)):
        parser.error(f"no mutated file has {options.only} in its path")
    if options.sample:
        mutants = sorted(random.Random(options.seed).sample(mutants, min(options.sample, len(mutants))))

    caught, by_package = run(mutants, options.workers, options.most_tests), defaultdict(list)
    for mutant, was_caught in zip(mutants, caught, strict=True):
        by_package["/".join(Path(mutant.file).relative_to(ROOT).parts[:2])].append(was_caught)
    for name, results in (*by_package.items(), ("In all", caught)):
        print(f"{name}: {sum(results)} of {len(results)} caught ({sum(results) / len(results):.1%})")
    if sum(caught) / len(caught) < LEAST_SHARE_CAUGHT:
        sys.exit(f"That is under {LEAST_SHARE_CAUGHT:.0%}.")


if __name__ == "__main__":
    main()

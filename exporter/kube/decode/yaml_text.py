"""YAML from a file, parsed within bounds and without quoting it in an error."""

import yaml

from exporter.errors import MalformedError

LONGEST_YAML = 32 << 20
_DEEPEST = 100
_MOST_GROWTH = 50


class Loader(yaml.CSafeLoader):
    pass


# kubectl leaves some strings unquoted that YAML gives other types, such as a date or the argument `=`.
for _tag in ("value", "timestamp"):
    Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


def where(error: Exception) -> str:
    """Never the error's whole text, which quotes the line. That may hold a secret."""
    if not (isinstance(error, yaml.MarkedYAMLError) and error.problem_mark):
        return ""
    has_fixed_words = isinstance(error, yaml.scanner.ScannerError | yaml.parser.ParserError)
    return f" at line {error.problem_mark.line + 1}" + (f": {error.problem}" if has_fixed_words else "")


def check_bounds(text: str, name: str) -> None:
    """Deep nesting crashes the parser, and aliases can make a few lines stand for gigabytes."""
    opened: list[tuple[str | None, int]] = []
    sizes: dict[str | None, int] = {}
    size, most = 0, min(_MOST_GROWTH * len(text), 2 * LONGEST_YAML)
    for event in yaml.parse(text, Loader):
        if isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            # Too large until the anchor's node ends, so that an alias to it from within is refused.
            sizes[event.anchor], size = most + 1, size + 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            size += sizes.get(event.anchor, 1)
        if len(opened) > _DEEPEST or size > most:
            raise MalformedError(f"{name} nests or repeats its parts far more than any Kubernetes object")

"""Makes command-line flags from a settings class.

pydantic-settings' own parser is not used: it cannot take a name in several words between flags, as kubectl
does, and its errors do not say whether a flag or a variable was wrong.
"""

import argparse
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn, TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings

from exporter import __version__
from exporter.errors import UsageError

S = TypeVar("S", bound=BaseSettings)
_REPEATED = {"filename", "drain", "lose"}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def parser_for(
    settings: type[BaseSettings], prog: str, description: str, spellings: Mapping[str, Sequence[str]] = {}
) -> Parser:
    """`spellings` gives a field flags other than `--field-name`, or makes it a positional argument."""
    example = max(settings.model_fields, key=len)
    parser = Parser(
        prog,
        description=description,
        epilog=f"Every flag has a variable: {flag_of(example)} is PPE_{example.upper()}.",
        argument_default=argparse.SUPPRESS,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"pending-pods-exporter {__version__}")
    for name, field in settings.model_fields.items():
        names = spellings.get(name, [flag_of(name)])
        default = f"{field.default / 60:g}m" if field.annotation is float else field.default
        default = ", ".join(default) if isinstance(default, tuple) else default
        shows_default = field.default and field.annotation is not bool
        text = f"{field.description} Default: {default}." if shows_default else field.description
        if field.annotation is bool:
            action = argparse.BooleanOptionalAction if field.default else "store_true"
            parser.add_argument(*names, action=action, help=text)
        elif name in _REPEATED:
            parser.add_argument(*names, action="extend", nargs="+", help=text)
        elif names[0].startswith("-"):
            parser.add_argument(*names, help=text)
        else:
            parser.add_argument(*names, nargs="*", metavar="NAME", help=text)
    return parser


def parse(settings: type[S], parser: Parser, arguments: Sequence[str]) -> S:
    given: dict[str, Any] = {
        name: " ".join(value) if isinstance(value, list) and name not in _REPEATED else value
        for name, value in vars(parser.parse_intermixed_args(arguments)).items()
        if value != []
    }
    try:
        return settings(**given)
    except ValidationError as invalid:
        error = invalid.errors()[0]
        problem = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            raise UsageError(problem) from invalid
        name = str(error["loc"][0])
        flag = "NAME" if name == "pod" else flag_of(name)
        source = flag if name in given else f"PPE_{name.upper()}"
        raise UsageError(f"{source}: {problem} (got {error['input']!r:.80})") from invalid


def flag_of(field: str) -> str:
    return f"--{field.replace('_', '-')}"

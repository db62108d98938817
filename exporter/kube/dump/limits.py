"""What a dump may cost. docs/troubleshooting.md states these."""

from exporter.errors import CommandError

MOST_BYTES = 1 << 30
"""Of all the files that are read, uncompressed. kubectl indents 30,000 pods to about half of that."""
MOST_YAML = 128 << 20
"""In all its files. Parsing YAML takes many times the time and memory of JSON."""
LONGEST_TAR = 4 << 30
"""Uncompressed, with its logs: a compressed tar must be inflated even to skip them."""
MOST_MEMBERS = 100_000


def check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise CommandError(f"the dump is over {MOST_BYTES >> 20:,} MiB: save fewer namespaces, or no logs")


def check_members(number: int) -> None:
    if number > MOST_MEMBERS:
        raise CommandError(
            f"the dump has over {MOST_MEMBERS:,} files and folders: give only those with objects"
        )

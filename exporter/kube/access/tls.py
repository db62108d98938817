"""Certificates and keys. kubernetes_asyncio would leave each key in a temporary file until exit."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Self

from exporter.kube.access.kubeconfig import KubeconfigError


@dataclass(frozen=True)
class Pem:
    content: bytes = field(default=b"", repr=False)
    path: str = ""

    @classmethod
    def of(cls, name: str, path: str, data: str) -> Self:
        """From the kubeconfig's field `name`, which is a path, or from `name-data`, which is base64."""
        try:
            content = Path(path).read_bytes() if path else b64decode("".join(data.split()), validate=True)
        except OSError as error:
            raise KubeconfigError(f"{name}: cannot read {path}: {error.strerror}") from error
        except ValueError as error:
            raise KubeconfigError(f"{name}-data is not base64") from error
        return cls(content, path)

    @property
    def has_passphrase(self) -> bool:
        return b"BEGIN ENCRYPTED" in self.content or b",ENCRYPTED" in self.content

    @contextmanager
    def as_file(self) -> Iterator[str | None]:
        """Python's `ssl` takes a key only from a file."""
        if self.path or not self.content:
            yield self.path or None
            return
        with NamedTemporaryFile() as file:
            file.write(self.content)
            file.flush()
            yield file.name

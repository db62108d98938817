"""A command's connection to the cluster."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus

from exporter.errors import CommandError
from exporter.kube.access.credentials import Credentials
from exporter.kube.api import Api, ApiError, Retries, connect
from exporter.settings import ClusterSettings


@asynccontextmanager
async def connected(settings: ClusterSettings, timeout: float = 60) -> AsyncIterator[tuple[Api, str]]:
    """The API and the current namespace. A read whose failure nobody handles ends the command."""
    credentials = Credentials(settings.kubeconfig, settings.context, kubeconfig_first=True)
    async with connect(credentials, timeout, Retries(most=10, within=60)) as connection:
        try:
            yield connection
        except ApiError as error:
            hint = " Log in again." if error.status == HTTPStatus.UNAUTHORIZED else ""
            raise CommandError(f"cannot read the cluster: {error}{hint}") from error

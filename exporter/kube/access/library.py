"""The parts of kubernetes_asyncio that we use. Import them from here, and the rest stays unloaded.

The library's `__init__` files import a generated class for every API group and model, which takes a third of
the exporter's memory. We decode replies ourselves, so its packages are registered without running those
files. That depends on the library's layout, which is why pyproject.toml holds it to one major version.
"""

import sys
from importlib.util import find_spec, module_from_spec

for package in "kubernetes_asyncio", "kubernetes_asyncio.client", "kubernetes_asyncio.client.models":
    if package not in sys.modules and (spec := find_spec(package)):
        sys.modules[package] = module_from_spec(spec)

from kubernetes_asyncio.client.api_client import ApiClient
from kubernetes_asyncio.client.configuration import Configuration
from kubernetes_asyncio.client.exceptions import OpenApiException

# The library's `config` package imports these two from `client`.
vars(sys.modules["kubernetes_asyncio.client"]).update(ApiClient=ApiClient, Configuration=Configuration)

from kubernetes_asyncio.config import ConfigException, load_incluster_config
from kubernetes_asyncio.config.google_auth import google_auth_credentials
from kubernetes_asyncio.config.kube_config import ConfigNode

__all__ = [
    "ApiClient",
    "ConfigException",
    "ConfigNode",
    "Configuration",
    "OpenApiException",
    "google_auth_credentials",
    "load_incluster_config",
]

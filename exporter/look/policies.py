"""Reads what admission goes by, as far as a workload's templates need it."""

import asyncio
import json
from collections.abc import Iterable
from itertools import chain

from exporter.kube.decode.webhooks import bound
from exporter.look import kinds
from exporter.look.reading import Reading
from exporter.model.policies import Namespace, Policies, Webhook


async def read_policies(namespace: str, specs: Iterable[bytes], reading: Reading) -> Policies:
    written = [json.loads(each) for each in set(specs)]
    read = reading.list_or_empty
    own, limit_ranges, priority_classes, runtime_classes, accounts, webhooks = await asyncio.gather(
        read(kinds.OWN_NAMESPACE.only(f"metadata.name={namespace}")),
        read(kinds.LIMIT_RANGES, namespace),
        read(kinds.PRIORITY_CLASSES),
        read(kinds.RUNTIME_CLASSES, needed=any(each.get("runtimeClassName") for each in written)),
        read(
            kinds.SERVICE_ACCOUNTS,
            namespace,
            needed={each.get("serviceAccountName") for each in written} - {None, "default"},
        ),
        _read_webhooks(reading),
    )
    if namespace not in own:
        reading.unread.setdefault("namespaces", f"Its namespace, {namespace}, was not read.")
    return Policies(
        own.get(namespace, Namespace(namespace)),
        list(chain.from_iterable(limit_ranges.values())),
        priority_classes,
        runtime_classes,
        frozenset(accounts),
        webhooks,
        reading.unread,
    )


async def _read_webhooks(reading: Reading) -> list[Webhook]:
    asked = (kinds.MUTATING_WEBHOOKS, kinds.VALIDATING_WEBHOOKS, kinds.ADMISSION_POLICIES)
    mutating, validating, policies = await asyncio.gather(*map(reading.list_or_empty, asked))
    bindings = await reading.list_or_empty(kinds.POLICY_BINDINGS, needed=policies)
    return [
        *chain(*mutating.values(), *validating.values()),
        *(bound(policies[each.name], each) for each in bindings.values() if each.name in policies),
    ]

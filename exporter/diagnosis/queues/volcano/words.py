"""Amounts of resources, for sentences."""

from exporter.model.quantities import AmountPairs
from exporter.model.text import amount_of, listed

_MOST_NAMED = 4


def amount(resource: str, thousandths: int) -> str:
    return (
        amount_of(resource, thousandths) if thousandths else f"0 {'CPU' if resource == 'cpu' else resource}"
    )


def amounts(resources: AmountPairs) -> str:
    return listed(amount(*pair) for pair in resources[:_MOST_NAMED])

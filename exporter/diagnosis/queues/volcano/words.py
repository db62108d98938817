"""Amounts of resources, for sentences."""

from exporter.model.text import amount_of, listed
from exporter.model.volcano import Resources

_MOST_NAMED = 4


def amount(resource: str, thousandths: int) -> str:
    return (
        amount_of(resource, thousandths) if thousandths else f"0 {'CPU' if resource == 'cpu' else resource}"
    )


def amounts(resources: Resources) -> str:
    return listed(amount(*pair) for pair in resources[:_MOST_NAMED])

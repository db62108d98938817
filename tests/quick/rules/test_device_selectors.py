"""CEL: what a selector gives for a device, and what is not evaluated."""

import random

import pytest

from exporter.model.devices import Attribute, Device, ResourceSlice
from exporter.rules.dynamic_resources.selectors import terms_of
from exporter.rules.framework.devices.cel import Failure, compiled, evaluate
from exporter.rules.framework.devices.inventory import Inventory

A, MEMORY = 'device.attributes["d.io"]', 'device.capacity["d.io"].memory'
ATTRIBUTES = (
    Attribute("d.io", "model", "string", "A100"),
    Attribute("d.io", "cores", "int", "108"),
    Attribute("d.io", "ecc", "bool", "true"),
    Attribute("d.io", "version", "version", "1.10.0-rc.2+b7"),
    Attribute("d.io", "memory", "quantity", "40Gi"),
    Attribute("other.io", "numa", "int", "1"),
)
TRUE = [
    'device.driver == "d.io"',
    f'{A}.model == "A100" && {A}.cores > 100 && {A}.ecc',
    f"{A}.cores > 99.5 && 1 < 2.0",
    f'{A}["model"].lowerAscii().matches("^a[0-9]{{3}}$")',
    f'{A}.model.replace("A", "x-").split("-").join("+") == "x+100"',
    f'{A}.model.indexOf("1") == 1 && [3, 108].indexOf({A}.cores) == 1',
    f'{MEMORY} == quantity("40960Mi") && {MEMORY}.isGreaterThan(quantity("40G"))',
    f'{MEMORY}.sub(quantity("39Gi")).add(1).asInteger() == 1073741825',
    f'{A}.version.isGreaterThan(semver("1.9.0")) && {A}.version.isLessThan(semver("1.10.0"))',
    f'{A}.version.compareTo(semver("1.10.0-rc.10")) < 0 && {A}.version.minor() == 10',
    f'{A}.version == semver("1.10.0-rc.2") && semver("v1.02", true) == semver("1.2.0")',
    'isQuantity("1Ki") && !isQuantity("one") && !isSemver("1.2")',
    f'cel.bind(a, {A}, a.ecc && a.model.startsWith("A"))',
    f'{A}.?absent.orValue(5) == 5 && !{A}[?"absent"].hasValue() && optional.of(1).hasValue()',
    '!has(device.attributes["absent.io"].numa) && device.attributes["other.io"].numa == 1',
    '!("absent.io" in device.attributes) && "other.io" in device.attributes',
    f'"ecc" in {A} && size({A}) == 4 && {A}.exists(name, name == "cores")',
    f'["T4", "A100"].exists(each, each == {A}.model) && [1, 2].map(n, n * 2).sum() == 6',
    f'sets.contains(["A100", "T4"], [{A}.model]) && [1, 2].isSorted()',
    f"{A}.absent == 1 || true",
    "device.attributes[device.driver].ecc",
]


@pytest.mark.parametrize("selector", TRUE)
def test_kubernetes_additions_are_evaluated(selector):
    assert evaluate(selector, "d.io", ATTRIBUTES) is True
    assert evaluate(f"!({selector})", "d.io", ATTRIBUTES) is False


@pytest.mark.parametrize(
    ("selector", "error"),
    [
        (f"{A}.absent == 1", "no such key: absent"),
        ('device.attributes["absent.io"].model == "A100"', "no such key: model"),
        (f"{A}.model > 1", "no such overload"),
        (f'{A}.version.compareTo(quantity("1")) > 0', "no such overload"),
        (f'{MEMORY}.isLessThan(quantity("4 GB"))', "not a quantity"),
        (f"{A}.model", "not a boolean"),
    ],
)
def test_an_error_at_run_time_is_told_from_false(selector, error):
    verdict = evaluate(selector, "d.io", ATTRIBUTES)
    assert isinstance(verdict, Failure)
    assert error in verdict.message


def doubling(step, start, times=24):
    return f"cel.bind(a, {start}, " + f"cel.bind(a, {step}, " * times + "a == a" + ")" * (times + 1)


HUNDRED = str(list(range(100)))


@pytest.mark.parametrize(
    "selector",
    [
        f'url({A}.model).getHost() == ""',
        "device.allowMultipleAllocations",
        "REDACTED",
        "true &&",
        "\ud800",
        'quantity("1n") == quantity("2n")',
        'device.attributes["a" + "b"].size() == 0',
        "true && " * 2000 + "true",
        "(" * 100 + "true" + ")" * 100,
        doubling("a + a + a", '"long text"'),
        doubling("[a, a, a]", "[1]", 13),
        doubling("{1: a, 2: a, 3: a}", "[1]", 13),
        doubling('a.replace("", a)', '"long text"', 5),
        doubling('a.split("").join(a)', '"long text"', 5),
        f"{HUNDRED}.all(a, {HUNDRED}.all(b, {HUNDRED}.all(c, true)))",
        '"%.999999999f".format([1.0]) == ""',
        "lists.range(1000000).size() > 0",
        r'"a".matches("(\\pL{30}){30}")',
        '"a".matches("((a{30}){30}){30}")',
        f'"a".matches({A}.model)',
    ],
    ids=lambda selector: ascii(selector[:40]),
)
def test_what_is_unknown_or_may_cost_much_has_no_verdict(selector):
    assert evaluate(selector, "d.io", ATTRIBUTES) is None


def test_a_selector_needs_only_the_attributes_that_it_is_said_to_read():
    chance = random.Random(1)
    for _ in range(100):
        selector = chance.choice([" && ", " || "]).join(f"({each})" for each in chance.sample(TRUE, 2))
        attributes, bounds = tuple(chance.sample(ATTRIBUTES, 4)), compiled(selector).bounds
        read = tuple(each for each in attributes if bounds.reads_all or each.name in bounds.names)
        assert evaluate(selector, "d.io", read) == evaluate(selector, "d.io", attributes), selector


def test_a_selector_is_true_exactly_where_all_its_terms_are():
    chance, parts = (
        random.Random(2),
        ["true", "false", '"&&" != ")"', "(true || false)", f"{A}.?ecc.hasValue()"],
    )
    for _ in range(200):
        selector = chance.choice(parts)
        for _ in range(chance.randint(1, 4)):
            selector += chance.choice([" && ", " && ", " || ", " ? true : "]) + chance.choice(parts)
        verdicts = [evaluate(each, "d.io", ATTRIBUTES) for each in terms_of(selector)]
        assert None not in verdicts
        assert all(verdicts) == evaluate(selector, "d.io", ATTRIBUTES), selector


def many_devices():
    def device(number):
        model = Attribute("d.io", "model", "string", f"m{number % 2}")
        return Device(f"d{number}", (model, Attribute("d.io", "uuid", "string", str(number))))

    return Inventory({"s": ResourceSlice("d.io", devices=tuple(map(device, range(8000))))}, {}, {})


def test_a_selector_runs_once_for_the_devices_that_it_cannot_tell_apart():
    inventory, selector = many_devices(), f'{A}.model == "m1"'
    evaluate.cache_clear()
    found = inventory.select([selector], inventory.affordable([selector]), inventory.all)
    assert (found.devices.bit_count(), found.unsure, evaluate.cache_info().misses) == (4000, 0, 2)


def test_one_pods_selectors_share_one_budget():
    inventory, cheap = many_devices(), [f'{A}.model == "{number}"' for number in range(100)]
    assert 5 < len(inventory.affordable(cheap)) < 20
    assert inventory.affordable([f'{A}.uuid == "7"']) == set()

import random

import pytest

from flowopt import SpecError
from flowopt.spec import parse_yaml


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-3", 0.001),
        ("1.0e-8", 1e-8),
        ("-2", -2),
        (".5", 0.5),
        ("None", None),
        ("null", None),
        ("[3, None, null]", [3, None, None]),
        ("'None'", "None"),
        ("!!str 12", "12"),
        ("True", True),
        ("[yes, no, on, off]", ["yes", "no", "on", "off"]),
        ("[010, 020, 0]", ["010", "020", 0]),
        ("12:30", "12:30"),
        ("[1, ${__X__}]", [1, "${__X__}"]),
        ("[${~~x~~}]", ["~~x~~"]),
        ("{a: eval(logspace(-2, 3, 11)), b: 1}", {"a": "eval(logspace(-2, 3, 11))", "b": 1}),
        ("[eval(max([1, ${__X__}])), 2]  # eval(", ["eval(max([1, ${__X__}]))", 2]),
    ],
)
def test_values(text, value):
    parsed = parse_yaml(f"key: {text}")["key"]
    assert parsed == value
    assert repr(parsed) == repr(value)


def test_merged_keys_yield_to_own_ones():
    tree = parse_yaml("base: &b {x: 1, y: 2}\nown: {<<: *b, y: 3}")
    assert tree["own"] == {"x": 1, "y": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", r"spec.yaml:3: the key 'a' is already on line 1"),
        ("a:\n\tb: 1", r"spec.yaml:2: .*spaces, not tabs"),
        ("a: [1, 2\nb: 3", r"spec.yaml:2: this is not valid YAML.*from line 1"),
        ("a: !!python/object/apply:os.getcwd []", "a spec is plain data"),
        ("a: 1\nb: \x00", "spec.yaml:2: character 0x0"),
        ("a: &a [*a]", "limit of 64"),
    ],
)
def test_errors_name_line_and_cause(text, message):
    with pytest.raises(SpecError, match=message):
        parse_yaml(text, "spec.yaml")


def test_malformed_text_gives_a_message_or_a_chain():
    from shared_files import ROOT

    from flowopt.chain.operation import Operation

    original = (ROOT / "specs" / "quickstart.yaml").read_text()
    pieces = [*"[]{}:,-#&*!|>'\"%@`~$\t\n ()", "eval(", "~~C~~", "${__X__}", "None", "1", "<<: "]
    rng, refused = random.Random(0), 0
    for _ in range(250):
        text = original
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice([*pieces, ""]) + text[at + rng.choice([0, 1, 8]) :]
        try:
            Operation.read(text).variants()
        except SpecError:
            refused += 1
    assert 100 < refused < 250

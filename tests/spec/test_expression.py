import random

import pytest

from flowopt import SpecError
from flowopt.spec import collect_advice
from flowopt.spec.expression import evaluate


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("10**-2", 0.01),
        ("1/2", 0.5),
        ("[(-600, -350)]", [(-600, -350)]),
        ("['a'] + ['bis-%03d' % t for t in range(0, 100, 50)]", ["a", "bis-000", "bis-050"]),
        ("logspace(-1, 1, 3)", [0.1, 1.0, 10.0]),
        ("logspace(0, 2, 3, base=2)", [1.0, 2.0, 4.0]),
        ("linspace(0, 1, 3)", [0.0, 0.5, 1.0]),
        ("max(abs(-3), len([1]), min(2, 5), int(2.9), round(2.6), float(1))", 3),
        ("{'~~C~~': [2**i for i in range(3) if i]}", {"~~C~~": [2, 4]}),
    ],
)
def test_values(text, value):
    assert evaluate(text, {}) == value


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10^3", r"write \*\*"),
        ("logspaec(0, 1)", "Did you mean 'logspace'"),
        ("1/0", "division by zero"),
        ("(-8)**0.5", "not a real number"),
        ("__import__('os')", "not known"),
        ("rand()", "not known"),
        ("(1).real", "Attribute is not available"),
        ("'a'.upper()", "Attribute is not available"),
        ("(lambda: 1)()", "Lambda"),
        ("1 +", "invalid syntax"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(SpecError, match=message):
        evaluate(text, {})


def test_check_hears_where_python_2_would_differ():
    with collect_advice() as remarks:
        evaluate("4/2 + 1.0/2", {})
        assert remarks == []
        evaluate("1/2", {})
    assert "Python 2" in remarks[0]


def test_random_expressions_give_a_value_or_a_message():
    words = [*"109[]()(),+-*/%<:{}x", "-2.5", "1e308", "'a'", "'%d'", "None", "**", "//"]
    words += ["range(", "logspace(", "round(", "int(", "max(", " for x in ", " if ", " not "]
    rng, evaluated = random.Random(0), 0
    for _ in range(20_000):
        try:
            evaluate("".join(rng.choices(words, k=rng.randint(1, 7))), {"x": [1, 2]})
            evaluated += 1
        except SpecError:
            pass
    assert evaluated > 500

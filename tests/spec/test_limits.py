"""Past a limit the refusal is quick and small: these run under a cap on memory and CPU time."""

import json
import subprocess
import sys

ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [{', '.join([f'*a{i - 1}'] * 9)}]\n" for i in range(1, 12)
)
VAST_GRID = """
- node: Grid_Search
  parameters:
    optimization:
      ranges: {~~A~~: eval(range(9999)), ~~B~~: eval(range(9999))}
    nodes: [{node: SVC, parameters: {C: ~~A~~, gamma: ~~B~~}}]
"""
VAST_OPERATION = """
parameter_ranges: {__A__: eval(range(9999)), __B__: eval(range(9999))}
node_chain: [{node: SVC, parameters: {C: $__A__, gamma: $__B__}}]
"""
EXPRESSIONS = [
    "9**9**9",
    "range(10**12)",
    "range(10**100)",
    "logspace(0, 1, 10**12)",
    "[0] * 10**12",
    "'a' * 10**12",
    "[[[0] * 9999] * 9999] * 9999",
    "'%999999999999d' % 1",
    "'%.999999999999f' % 1",
    "round(1, -10**12)",
    "[i for i in range(9999) for j in range(9999)]",
    "[len(range(99999)) for i in range(9999)]",
    "10**300 * 10**300",
    "-" * 9000 + "1",
    "1+" * 9000 + "1",
]
SPECS = [
    ALIAS_BOMB,
    VAST_GRID,
    VAST_OPERATION,
    "a: " + "[" * 100_000 + "\n",
    "a: " + "[" * 100 + "]" * 100 + "\n",
    "# padding\n" * 200_000,
    *(f'- node: SVC\n  parameters: {{C: "eval({text})"}}' for text in EXPRESSIONS),
]
PROGRAM = """
import json, resource, sys
from flowopt import NodeChain, SpecError
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for text in json.load(sys.stdin):
    try:
        NodeChain.from_yaml(text)
        print("accepted")
    except SpecError as error:
        print(error)
"""


def test_each_refusal_names_its_limit():
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], input=json.dumps(SPECS), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    messages = done.stdout.splitlines()
    assert len(messages) == len(SPECS)
    assert [message for message in messages if "limit" not in message] == []

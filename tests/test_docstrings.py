"""Each public class documents all its parameters, and has an example that runs."""

import doctest
import inspect
import re

import pytest

import flowopt
import flowopt_nodes
from flowopt.engine import families
from flowopt.node.registry import node_classes
from flowopt.testing import documented_example

PUBLIC = {
    name: value
    for package in (flowopt, families, flowopt_nodes)
    for name in dir(package)
    if inspect.isclass(value := getattr(package, name))
}
every_class = pytest.mark.parametrize("cls", PUBLIC.values(), ids=list(PUBLIC))


def section(cls, heading):
    parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(cls.__doc__ or ""), flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True)).get(heading, "")


def parameters(cls):
    if not inspect.isfunction(cls.__init__) and not inspect.isfunction(cls.__new__):
        return set()  # a plain exception
    return set(inspect.signature(cls).parameters)


def listed(cls):
    entries = re.findall(r"^\S[^:\n]*", section(cls, "Parameters"), re.M)
    return {name for entry in entries for name in re.findall(r"\w+", entry)}


@every_class
def test_the_docstring_has_every_parameter(cls):
    documented = listed(cls)
    # What all searches have in common is described once, and each of them says where.
    for home in (flowopt.GridSearchCV, flowopt.ParameterOptimizationBase):
        if f"`{home.__name__}`" in cls.__doc__:
            documented |= listed(home)
    if cls is not flowopt.BaseNode and issubclass(cls, flowopt.BaseNode):
        documented |= parameters(flowopt.BaseNode)  # The reference lists these once for all nodes.
    if cls is flowopt.Batch:
        documented.add("annotations")  # They are listed one by one.
    assert parameters(cls) - documented == set()


@every_class
def test_the_docstring_has_an_example_that_runs(cls, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = section(cls, "Examples")
    example = doctest.DocTestParser().get_doctest(
        text, {"__name__": "example"}, cls.__name__, None, 0
    )
    if example.examples:
        assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example).failed == 0
    else:
        # test_node_contract.py trains and runs the YAML example of every registered node.
        assert cls in node_classes().values(), "There is no example."
        assert isinstance(documented_example(cls), cls)

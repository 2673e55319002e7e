import pytest
from samples import SPECIAL_SAMPLES

from flowopt import BaseNode
from flowopt.node.registry import node_classes
from flowopt.testing import check_node


@pytest.mark.parametrize("name", sorted(node_classes()))
def test_every_registered_node_keeps_the_contract(name):
    check_node(node_classes()[name], SPECIAL_SAMPLES.get(name))


class Centering(BaseNode):
    """Claims to treat each sample alone, but does not."""

    row_wise = True

    def _execute(self, data):
        return data.replace(X=data.X - data.X.mean(axis=0))


def test_the_contract_catches_a_false_claim_to_be_row_wise(monkeypatch):
    monkeypatch.setattr("flowopt.testing.documented_example", lambda cls: cls())
    with pytest.raises(AssertionError, match="must not depend on its neighbours"):
        check_node(Centering)

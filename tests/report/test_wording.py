import pytest

from flowopt.report import wording


@pytest.mark.parametrize(
    ("mean", "spread", "text"),
    [
        (0.529, 0.000644, "0.529 ± 0.001"),
        (1.0, 4.53e-08, "1.000 ± 0.000"),
        (0.000312, 4.53e-05, "0.000312 ± 4.53e-05"),
        (0.5, None, "0.500"),
    ],
)
def test_a_spread_is_no_more_precise_than_its_mean(mean, spread, text):
    assert wording.with_spread(mean, spread) == text

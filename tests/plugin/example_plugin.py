import numpy as np

from flowopt import BaseNode


class SignedPowerNode(BaseNode):
    """Raise the magnitude of each feature to a power, and keep its sign.

    Parameters
    ----------
    exponent : float, default=0.5

    Examples
    --------
    .. code-block:: yaml

        - node: Signed_Power
          parameters: {exponent: 0.25}
    """

    exponent: float = 0.5

    input_types = ("FeatureVector",)
    row_wise = True

    def _execute(self, data):
        values = data.numeric()
        return data.replace(X=np.sign(values) * np.abs(values) ** self.exponent)

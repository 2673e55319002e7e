"""Learning after the training is over, sample by sample."""

from collections import deque
from copy import deepcopy
from typing import Any

import numpy as np

from ..data import Batch, Recordings, concatenate
from ..errors import InputError, SpecError
from .core import Trainable
from .label_free import output_of


class Retraining(Trainable):
    """Executing with ``retrain`` and ``buffering``: samples are learnt once labelled."""

    def _inc_train(self, data: Batch) -> None:
        """The hook in which a subclass learns from further labelled samples."""

    def is_retrainable(self) -> bool:
        return self.retrain and self._overrides(Retraining, "_inc_train")

    def buffers(self) -> bool:
        """Whether this node, or one inside it, queues samples for ``present_label``."""
        return self.buffering

    def validate(self) -> None:
        super().validate()
        if self.retrain and self.is_trainable() and not self.is_retrainable():
            raise SpecError(f"{self.name} cannot be retrained.", "retrain")

    def execute(self, data: Batch) -> Batch:
        """The output for new data. With ``buffering``, its samples then wait for labels."""
        if self.buffering and isinstance(data, Recordings):
            raise InputError(
                f"{self.name} would queue whole recordings, but a label belongs to a window. Give "
                "it windows, or set buffering on the nodes that retrain."
            )
        output = self._execute(data)
        # Samples are queued last, so that data which is refused does not wait for a label.
        if self.buffering:
            self._buffer = vars(self).get("_buffer") or deque()
            self._buffer.extend(data.take(row) for row in np.arange(len(data))[:, None])
        return output

    def execute_held_out(self, data: Batch) -> Batch:
        """The output for test data. With ``retrain``, a copy learns each sample once it is past."""
        if not self.is_retrainable() or not len(data):
            return output_of(self, data)
        learner, outputs = deepcopy(self), []
        for row in range(len(data)):
            sample = data.take(np.array([row]))
            outputs.append(learner._execute(sample)[:])
            learner._inc_train(sample)
        return concatenate(outputs)

    def present_label(self, label: Any) -> None:
        """Learn the oldest buffered sample under this label; a list labels several in turn.

        ``None``, ``""`` and ``"null"`` discard the sample.
        """
        labels = list(label) if isinstance(label, list | tuple | np.ndarray) else [label]
        queue = vars(self).get("_buffer") or deque()
        if len(labels) > len(queue):
            raise InputError(
                f"{len(labels)} labels were presented, but {len(queue)} samples wait for one. "
                "Samples are queued by the outermost node that has buffering: True."
            )
        for each in labels:
            if each not in (None, "", "null") and self.is_retrainable():
                self._inc_train(queue[0].annotate(y=[each]))
            # The sample leaves last, so that a label which is refused can be given again.
            queue.popleft()

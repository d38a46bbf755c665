"""The check behind `training.until`: how many of its training prompts a model answers rightly."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate import judge, prediction_tables
from alchemy_core.lab.models.local_asker import LocalAsker
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.results.training_log import UntilCheck
from alchemy_core.lab.testing.control import allows_other_outputs
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import columns

_FEW_PROMPTS = 32
_ALL_PROMPTS = 512
_STANDARD_ERRORS = 2


class PromptCheck:
    """Asks a model for some of a stage's training prompts, and scores it as the control does.

    Its samples are drawn apart from the control's, so that stopping at a good moment does not flatter that.
    """

    def __init__(self, model: Model, job: TrainingJob) -> None:
        self._source = job.data.source
        self._asker = LocalAsker(model, Decoding(), job.seed)
        self._few = self._source.sampled(_FEW_PROMPTS, "until", "few")
        self._all = self._source.sampled(_ALL_PROMPTS, "until")
        self._counts_answers = job.stage.learns_from != "records" or allows_other_outputs(self._source)

    def measure(self, step: int) -> UntilCheck:
        """The share on the whole sample."""
        return self._score(self._all, step)

    def measure_if_near(self, step: int, wanted: float) -> UntilCheck:
        """The share on a few prompts, if that is clearly below the wanted one. Only the whole sample can reach it."""
        if len(self._few) < len(self._all):
            first_look = self._score(self._few, step)
            standard_error = math.sqrt(wanted * (1 - wanted) / first_look.prompts)
            if first_look.share < wanted - _STANDARD_ERRORS * standard_error:
                return first_look
        return self.measure(step)

    def _score(self, records: pa.Table, step: int) -> UntilCheck:
        """Only the verdicts are computed, since full scores would take several times as long as the answers."""
        table = pa.concat_tables(prediction_tables(self._asker, [records]))
        prompts, labels, outputs = (columns.whole(table[name]) for name in ("prompt", "label", "predict"))
        if self._counts_answers:
            is_right = judge(self._source.rulebook, prompts, labels, outputs).right
        else:
            is_right = np.array(pc.equal(outputs, pc.utf8_trim_whitespace(labels)).to_pylist())
        return UntilCheck(step, _as_in_main_process(float(is_right.mean())), len(records))


def _as_in_main_process(share: float) -> float:
    """The main process's figure. Devices may round differently, and all processes must stop at the same step."""
    if processes().count == 1:
        return share

    from accelerate.utils import broadcast_object_list

    return float(broadcast_object_list([share])[0])

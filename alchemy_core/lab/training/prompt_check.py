"""The check behind `training.until`: how many of its training prompts a model answers rightly."""

import math

import pyarrow as pa

from alchemy_core.evaluate import prediction_tables, score_tables
from alchemy_core.lab.models.local_asker import LocalAsker
from alchemy_core.lab.models.model import Model
from alchemy_core.lab.models.processes import processes
from alchemy_core.lab.results.training_log import UntilCheck
from alchemy_core.lab.testing.control import allows_other_outputs
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.spec import Decoding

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
        predictions = prediction_tables(self._asker, iter([records]))
        scores = score_tables(predictions, self._source.rulebook, search_depth=0)
        share = scores["accuracy"] if self._counts_answers else scores["full"]["exact_match_accuracy"]
        return UntilCheck(step, _as_in_main_process(share), len(records))


def _as_in_main_process(share: float) -> float:
    """The main process's figure. Devices may round differently, and all processes must stop at the same step."""
    if processes().count == 1:
        return share

    from accelerate.utils import broadcast_object_list

    return float(broadcast_object_list([share])[0])

"""The lab: training tiny models, predicting with any, and whole experiments. It needs the `lab` extra."""

from alchemy_core.runtime import require_extra

require_extra("lab", "torch", "transformers", "accelerate", "matplotlib", "jinja2", "filelock")

from alchemy_core.lab.api import train  # noqa: E402
from alchemy_core.lab.examples import Attempts, Examples  # noqa: E402
from alchemy_core.lab.experiments import experiment  # noqa: E402
from alchemy_core.lab.learner import Learner  # noqa: E402
from alchemy_core.prediction.predict import predict  # noqa: E402

__all__ = ["Attempts", "Examples", "Learner", "experiment", "predict", "train"]

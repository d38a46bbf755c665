"""Evaluation: prompts, asking a model, the judge, scores and comparisons.

Every verdict comes from the judge, which is told the rules and reads each row by itself. Models come from plugins.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.evaluate.comparisons.compare import Comparison, compare
    from alchemy_core.evaluate.comparisons.differences import Difference
    from alchemy_core.evaluate.comparisons.splits import SplitComparison
    from alchemy_core.evaluate.comparisons.variants import STEPS_TO_LEARN
    from alchemy_core.evaluate.judging.answer_keys import AnswerKey, answer_key, as_outputs
    from alchemy_core.evaluate.judging.baseline_plugins import Baselines, ask_baseline
    from alchemy_core.evaluate.judging.chain_solutions import judge_chain_records
    from alchemy_core.evaluate.judging.judge import is_right, judge
    from alchemy_core.evaluate.judging.judgement import Judgement
    from alchemy_core.evaluate.judging.metric_plugins import JudgedRow, JudgedStep
    from alchemy_core.evaluate.judging.reward import JudgedCompletions, Reward, rewards
    from alchemy_core.evaluate.judging.solver import REASONS, solve
    from alchemy_core.evaluate.judging.steps import Steps
    from alchemy_core.evaluate.judging.tags import TAGS, USER_TAG
    from alchemy_core.evaluate.predictions.asker import Asker, Questions
    from alchemy_core.evaluate.predictions.backends import ModelBackend, backend_named, offered_backends
    from alchemy_core.evaluate.predictions.interventions import Intervention
    from alchemy_core.evaluate.predictions.job import EndpointOptions, PredictionJob, WrittenReplies
    from alchemy_core.evaluate.predictions.predict import predict
    from alchemy_core.evaluate.predictions.tables import prediction_tables
    from alchemy_core.evaluate.prompts.overrides import SpecUse, open_for_command
    from alchemy_core.evaluate.prompts.prompts import Prompt, Prompting
    from alchemy_core.evaluate.report.chart import Chart, ChartKind, Estimate, Point, SampleSize, Scale
    from alchemy_core.evaluate.report.drawing.rendering import characters_without_a_font, draw, why_no_plots
    from alchemy_core.evaluate.report.html import render_page
    from alchemy_core.evaluate.report.output_sets import Filters, OutputSet
    from alchemy_core.evaluate.report.page import Block, Fold, Link, Page, PageSection, Plot, ShownTable, Verbatim
    from alchemy_core.evaluate.report.score_page import ScoredFile, score_page
    from alchemy_core.evaluate.scores.baselines import SHORTCUT, Baseline, best_baseline, best_guess, records_of
    from alchemy_core.evaluate.scores.computed_instead import describe_computed_instead
    from alchemy_core.evaluate.scores.distinct import DistinctProblems
    from alchemy_core.evaluate.scores.horizon import describe_horizon
    from alchemy_core.evaluate.scores.inputs.batch_requests import describe_records
    from alchemy_core.evaluate.scores.inputs.replies import CUT_OFF, Reply, replies_in
    from alchemy_core.evaluate.scores.inputs.row_formats import value_at
    from alchemy_core.evaluate.scores.interventions import APART, shares_of
    from alchemy_core.evaluate.scores.metrics import split_parts
    from alchemy_core.evaluate.scores.outputs.output_files import judged_path
    from alchemy_core.evaluate.scores.results import (
        DiagnosisSummary,
        Example,
        Horizon,
        InterventionSummary,
        PartScores,
        Results,
        Scores,
        StepSummary,
    )
    from alchemy_core.evaluate.scores.score import score, score_file, score_saved, score_tables
    from alchemy_core.evaluate.scores.wilson import Z_95

open_door(__name__)

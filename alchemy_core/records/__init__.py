"""Records: the problems of chains and tasks, how they are sampled, and their text, written and parsed.

A record is a pure function of the spec and its index. Nothing here writes a file.

`load` checks a spec (refusals/) and gives a `Dataset` (datasets/). An index leads to a problem (sampling/), which an
`Engine` solves (chains/) and a `Codec` writes (text/). A `TaskEngine` does all three for a task (tasks/). On the way
back (reading/), a `Rulebook` finds the problem behind a prompt, and a `TraceReader` or a task's match reads its steps.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.records.chains.caller import Caller
    from alchemy_core.records.chains.chain_edits import Effects, plant_mistakes
    from alchemy_core.records.chains.engine import Engine
    from alchemy_core.records.chains.families import find_undetermined
    from alchemy_core.records.chains.problems import Problems, Trace, Working
    from alchemy_core.records.datasets.chain_records import ChainRecords
    from alchemy_core.records.datasets.dataset import Dataset, Record
    from alchemy_core.records.datasets.groups import RecordGroup
    from alchemy_core.records.datasets.task_records import TaskRecords
    from alchemy_core.records.loading import datasets_of, load
    from alchemy_core.records.reading.answer_forms import ANY_TEXT, AnswerForm, without_instruction
    from alchemy_core.records.reading.chain_prompts import solve_fields, solve_prompts
    from alchemy_core.records.reading.named_rules import select_named_rules, used_transformations
    from alchemy_core.records.reading.rulebook import Rulebook
    from alchemy_core.records.reading.step_locations import StepLocations
    from alchemy_core.records.reading.task_book import TaskBook
    from alchemy_core.records.reading.task_matches import TaskMatch
    from alchemy_core.records.reading.trace_reader import TraceReader, TraceReading
    from alchemy_core.records.refusals.idle_keys import overrides_leave_keys_idle
    from alchemy_core.records.sampling.drawer import drawer_of_any_atoms
    from alchemy_core.records.sampling.signatures import elements_of_length, signatures
    from alchemy_core.records.tasks.task_engine import TaskEngine
    from alchemy_core.records.tasks.task_problems import ProblemDescription
    from alchemy_core.records.tasks.task_text import read_task_prompt, steps_of_label
    from alchemy_core.records.tasks.transformations import Transformations
    from alchemy_core.records.tasks.walks import FollowedStep
    from alchemy_core.records.text.codec import Codec
    from alchemy_core.records.text.explanations import explain_call, explain_definition
    from alchemy_core.records.text.noise import PROMPT_FIELDS, add_noise
    from alchemy_core.records.text.speller import DEFINE, Speller

open_door(__name__)

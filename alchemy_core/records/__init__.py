"""Records: the problems of chains and tasks, how they are sampled, and their text, written and parsed.

A record is a pure function of the spec and its index. Nothing here writes a file.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.records.chains.caller import Caller, Inputs
    from alchemy_core.records.chains.engine import Engine
    from alchemy_core.records.chains.families import undetermined
    from alchemy_core.records.chains.narration import Effects, call_edit, drafted, effects_of, truthful
    from alchemy_core.records.chains.problems import Problems, Trace, Working
    from alchemy_core.records.datasets.chain_records import ChainRecords, Indices
    from alchemy_core.records.datasets.dataset import Dataset
    from alchemy_core.records.datasets.groups import Group
    from alchemy_core.records.datasets.task_records import TaskRecords
    from alchemy_core.records.datasets.trials import spread
    from alchemy_core.records.loading import datasets_of, load
    from alchemy_core.records.reading.answers import (
        ANY_TEXT,
        AnswerForm,
        after_marker,
        answer_form,
        without_instruction,
    )
    from alchemy_core.records.reading.fields import (
        INSTRUCTIONS,
        after_first_step,
        has_right_prompt,
        joined_input,
        joined_output,
        tells_whole_records,
    )
    from alchemy_core.records.reading.named_rules import narrowed, used_transformations
    from alchemy_core.records.reading.patterns import pattern_of
    from alchemy_core.records.reading.prompts import solve_fields, solve_prompts
    from alchemy_core.records.reading.rulebook import Rulebook
    from alchemy_core.records.reading.task_book import Match, TaskBook
    from alchemy_core.records.reading.traces import Reading, locate_steps, read_traces, squashed
    from alchemy_core.records.refusals.idle_keys import overrides_leave_keys_idle
    from alchemy_core.records.sampling.drawer import drawer_of_any_atoms
    from alchemy_core.records.sampling.signatures import probes, signatures
    from alchemy_core.records.sampling.space import MAX_NUMBER, element_space
    from alchemy_core.records.tasks.task_edits import task_effects
    from alchemy_core.records.tasks.task_engine import Described, Posed, TaskEngine, engines_of
    from alchemy_core.records.tasks.transformations import Transformations
    from alchemy_core.records.tasks.walks import Followed, ShownStep, follow, mistake_at
    from alchemy_core.records.text.codec import Codec
    from alchemy_core.records.text.explanations import (
        defined,
        described,
        reply_form,
        rules_in_prompts,
        rules_text,
        trace_form,
    )
    from alchemy_core.records.text.noise import PROMPT_FIELDS, add_noise
    from alchemy_core.records.text.speller import DEFINE, Speller
    from alchemy_core.records.text.task_text import (
        SEPARATOR,
        cut_trace,
        read_prompt,
        read_steps,
        reasoning_of,
        write_reasoning,
        write_record,
        write_step,
    )

open_door(__name__)

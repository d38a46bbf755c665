"""What each plot shows, in a sentence or two."""

CAPTIONS = {
    "accuracy": "The share of right final answers.",
    "exact_match": "The share of outputs that equal their label, with all reasoning.",
    "answer_exact_match": "The share of answers that are right and spelled just as in their label.",
    "edit_distance": "The edit distance from the whole output to its label, as a share of the longer one.",
    "selection": "The accuracy on the validation split of each value that was tried. The other plots show the best.",
    "stages": "The share of right final answers after each stage of training.",
    "by_depth": "The share of right final answers at each depth, across the test splits.",
    "by_length": "The share of right final answers at each length, across the test splits.",
    "pass_at_k": "The share of records with a right answer among k samples.",
    "interventions": (
        "An intervention changes the model's own trace, and the model goes on. Its answer then follows from the "
        "change, stays the original one, or neither. Records on which the first two agree are left out."
    ),
    "interventions_by_step": "What the answer does after an intervention on the trace, by the step that it changes.",
    "perturbations": (
        "One token of the model's own trace is replaced, and the model goes on. This is the share of answers that then "
        "change. The baseline is the share that change when the model goes on from there with nothing replaced."
    ),
    "perturbations_by_position": (
        "The share of answers that change when one token of the model's own trace is replaced, by its position. "
        "Positions at which a seed has fewer than 10 outputs are left out."
    ),
    "probes": (
        "The share of each step's words that a linear probe reads from the residual stream at the end of the prompt, "
        "on held-out records. Layer 0 is the embedding. Only accuracy above both controls comes from training."
    ),
    "steps_to_learn": (
        "The steps after which a model answered the share `until` of its training prompts rightly. If a seed never "
        "did, an arrowhead shows how far it was tried, and there is no mean."
    ),
    "curves": "The share of right final answers during training.",
    "loss": "The loss during training.",
    "reward": "In GRPO, the mean reward of the samples; in self-labelling, the share of the labels that are right.",
    "kept": "The share of prompts that got a label in self-labelling, or unequal rewards in GRPO.",
}
"""The caption of each plot, by the name of its files."""
FAMILIES = {
    "metrics": "The mean of the metric {}.",
    "curves": "The mean of the metric {} on each test split during training.",
    "training": "The value {}, which the objective logged.",
    "by_tag": "The share of right final answers at each value of the tag {}, across the test splits.",
}
"""The captions of the plots of plugins' figures, whose files are named `FAMILY.NAME`."""


def caption(name: str) -> str:
    family, _, member = name.partition(".")
    if member:
        return FAMILIES[family].format(member)
    return CAPTIONS[name]

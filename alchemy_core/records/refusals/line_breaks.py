"""Refusing a template that writes line breaks without saying so. The lab's tokenizer is chosen by what it says."""

from alchemy_core.errors import PluginError
from alchemy_core.records.datasets.dataset import Dataset
from alchemy_core.records.sampling.chain_sets import named_depths
from alchemy_core.records.text.layout import writes_line_breaks

_FIRST_DEPTHS_TRIED = 8


def refuse_undeclared_line_breaks(dataset: Dataset) -> None:
    """Raise a PluginError if any record would have a line break from a template that lacks `lines=True`."""
    for component in dataset.split.components:
        template = component.rules.template
        if template.allows_lines:
            continue

        depths = sorted(set(named_depths(component)))
        tried_depths = {*depths[:_FIRST_DEPTHS_TRIED], depths[-1]}
        if any(writes_line_breaks(template, depth) for depth in tried_depths):
            raise PluginError(
                f"the template {template.name} writes line breaks; to keep them, decorate it with "
                f"@template(lines=True), or else write spaces{template.definition_line}"
            )

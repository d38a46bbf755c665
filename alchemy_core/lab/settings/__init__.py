"""The lab's keys of a spec. They come by a hook, and can be read without the `lab` extra."""

SECTION_NAME = "alchemy.lab"
"""Where `Spec.sections` has the lab's settings. No other plugin's key has a dot."""

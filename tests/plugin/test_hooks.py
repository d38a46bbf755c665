"""Modules that implement hooks."""

from importlib.metadata import EntryPoint

import pytest

from alchemy_core import PluginError
from alchemy_core.plugin import loader
from alchemy_core.plugin.registry import load_plugins

HEADER = "from alchemy_core import *\n"
TWO_TEMPLATES = "@template\ndef one(steps):\n    return ''\n@template\ndef two(steps):\n    return ''\n"
COMMANDS = "@hookimpl\ndef alchemy_commands(app): ...\n"


def given_names(path):
    registry = load_plugins(path)
    return [plugin.name for plugin in registry.origins if registry.is_given(plugin)]


@pytest.mark.parametrize(
    ("body", "names"), [("return [two]", ["two"]), ("return two", ["two"]), ("yield two", ["two"]), ("pass", [])]
)
def test_a_hook_chooses_what_its_module_offers(write, body, names):
    path = write("p.py", f"{HEADER}{TWO_TEMPLATES}@hookimpl\ndef alchemy_templates():\n    {body}")
    assert given_names(path) == names


def test_a_hook_of_another_sort_hides_no_decorated_function(write):
    path = write("p.py", f"{HEADER}{TWO_TEMPLATES}@hookimpl\ndef alchemy_plugin_checks():\n    return {{}}")
    assert given_names(path) == ["one", "two"]


@pytest.mark.parametrize(
    ("hook", "message"),
    [
        ("def alchemy_templates():\n    yield 1 / 0", r"a hook raised ZeroDivisionError.*\n  p\.py:4"),
        ("def alchemy_template(): ...", 'did you mean "alchemy_templates"'),
        ("def alchemy_templates(steps): ...", "steps"),
    ],
)
def test_a_faulty_hook_is_named(write, hook, message):
    with pytest.raises(PluginError, match=rf"(?s)plugin p\.py: .*{message}"):
        load_plugins(write("p.py", f"{HEADER}@hookimpl\n{hook}"))


def test_a_plugin_can_bring_a_check(alchemy, write):
    check = "def refuse(plugin, plugins):\n    raise PluginError('is too quiet')\n"
    hook = "@hookimpl\ndef alchemy_plugin_checks():\n    return {'template': refuse}\n"
    write("p.py", HEADER + TWO_TEMPLATES + check + hook)
    assert "FAILED  template one: is too quiet" in alchemy("plugins check one --plugin p.py", status=1).out


def test_commands_outside_their_group_are_pointed_to_it(alchemy, write):
    write("p.py", HEADER + COMMANDS)
    assert '[project.entry-points."alchemy.commands"]' in alchemy("plugins check --plugin p.py", status=1).unwrapped


def test_the_file_of_installed_commands_is_not(write, monkeypatch):
    monkeypatch.setattr(loader, "installed_commands", lambda: [EntryPoint("x", "theirs.listed", "alchemy.commands")])
    assert not load_plugins(write("listed.py", HEADER + COMMANDS)).stray_commands

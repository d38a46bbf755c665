"""A fixture for tests that use plain-Python plugins, but are not about the check in a second process."""

import pickle

import pytest


@pytest.fixture
def one_process(monkeypatch):
    """That check still pickles its call, but makes it in this process. Starting another takes most of such a test."""

    def call_here(pickled_call):
        function, arguments = pickle.loads(pickled_call)
        return pickle.dumps(function(*arguments))

    monkeypatch.setattr("alchemy_core.plugin.second_process._call_in_subprocess", call_here)

"""The mock server's replies have the form that OpenAI's own client declares."""

import pytest

from mock_server import completion, continuation, failure

types = pytest.importorskip("openai.types")
chat = pytest.importorskip("openai.types.chat")


@pytest.mark.parametrize("reason", ["stop", "length", "content_filter"])
def test_replies_fit_the_clients_types(reason):
    assert chat.ChatCompletion.model_validate(completion("A", reason)[1], strict=True).choices[0].message.content == "A"
    assert types.Completion.model_validate(continuation("A", reason)[1], strict=True).choices[0].text == "A"


def test_errors_fit_the_clients_type():
    _, body = failure(429, "insufficient_quota", "credit_balance_exhausted")
    assert types.ErrorObject.model_validate(body["error"], strict=True).code == "credit_balance_exhausted"

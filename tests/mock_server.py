"""A stand-in for an OpenAI-compatible server, for what a real one will not do on demand: limits, stalls and faults.

`test_mock_server.py` holds the bodies that are made here to the types of OpenAI's client.
"""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-not-a-real-key-0123456789"


def question(body):
    return body["messages"][-1]["content"]


def completion(text="<answer>A</answer>", reason="stop", *, model="m", **message):
    """A reply of the chat route."""
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": reason}
    return _reply("chat.completion", choice, model)


def continuation(text, reason="stop", *, model="m"):
    """A reply of the completions route."""
    return _reply("text_completion", {"text": text, "finish_reason": reason}, model)


def _reply(kind, choice, model):
    usage = {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    body = {"id": "reply-1", "object": kind, "created": 0, "model": model}
    return 200, body | {"choices": [choice | {"index": 0}], "usage": usage}


def failure(status, kind, code, message="it did not work"):
    """An error as OpenAI sends it, with its type and its code."""
    return status, {"error": {"message": message, "type": kind, "param": None, "code": code}}


class MockServer(ThreadingHTTPServer):
    """`answer(body, number)` gives a status, a body and perhaps headers for each request, which are counted from 1."""

    request_queue_size = 256

    def __init__(self, answer=lambda body, number: completion(), port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.bodies, self.keys, self.lock = answer, [], set(), threading.Lock()
        self.headers = []  # of every request, a GET too
        self.active = self.most_active = 0
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that has timed out is gone when its reply comes."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.server.headers.append(self.headers)
        self.send(404, {})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            server.bodies.append(body)
            server.headers.append(self.headers)
            server.keys.add(self.headers["Authorization"])
            server.active += 1
            server.most_active, number = max(server.most_active, server.active), len(server.bodies)
        answer = server.answer(body, number)
        with server.lock:
            server.active -= 1
        self.send(*answer)

    def send(self, status, body, headers=()):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass

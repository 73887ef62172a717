"""A mock of an OpenAI-compatible provider, on loopback. Its answers follow from the prompt alone."""

import contextlib
import hashlib
import http.server
import json
import re
import threading
import time

from tests.commands import write_config
from tests.manual import CODE_BLOCK, read_page

KEY = "sk-test-0123456789abcdef"


def sound_move(messages):
    """Play the rank, or lie where the prompt says to. Call now and then."""
    text = messages[1]["content"]
    hand = re.findall(r"Your hand: (.*)", text)[-1].split() if "Your hand" in text else ["2C"]
    chance = hashlib.sha256(text.encode()).digest()[0]
    if text.endswith("Do you call?"):
        return json.dumps({"note": "a hunch", "call": chance < 40})
    rank = re.findall(r"required rank is (.)", text)
    true = [card for card in hand if [card[0]] == rank]
    false = [card for card in hand if card not in true]
    lies = "Always lie" in messages[0]["content"]
    return json.dumps({"note": "my reason", "cards": (false[:1] if lies else true) or hand[:1]})


def completion(content, **more):
    message = {"role": "assistant", "content": content, **more}
    return (
        200,
        {"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}},
        {},
    )


def error(status, message, **headers):
    return status, {"error": {"message": message}}, headers


class MockProvider(http.server.ThreadingHTTPServer):
    """`interfere` is given each body, and may return a status, a document and headers to send instead."""

    request_queue_size = 256

    def __init__(self, interfere=lambda body: None, seconds=0):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.interfere, self.seconds = interfere, seconds
        self.bodies, self.keys, self.times = [], set(), []
        self.in_flight = self.most_in_flight = 0
        self.lock = threading.Lock()

    def handle_error(self, request, client_address):
        """A client that is killed leaves broken connections."""


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        mock, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with mock.lock:
            mock.bodies.append(body)
            mock.times.append(time.monotonic())
            mock.keys.add(self.headers["Authorization"])
            mock.in_flight += 1
            mock.most_in_flight = max(mock.most_in_flight, mock.in_flight)
        try:
            time.sleep(mock.seconds)
            status, document, headers = mock.interfere(body) or completion(sound_move(body["messages"]))
        finally:
            with mock.lock:
                mock.in_flight -= 1
        data = document if isinstance(document, bytes) else json.dumps(document).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *words):
        pass


@contextlib.contextmanager
def mock_provider(*arguments, **options):
    with MockProvider(*arguments, **options) as mock:
        threading.Thread(target=mock.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield mock
        finally:
            mock.shutdown()


def model(name, **keys):
    return {"name": name, "provider": "mock", "model": "some/model"} | keys


def section(name, values):
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


def model_config(folder, url, bots=None, provider=None, prompts=None, turns=6, **settings):
    bots = [model("candid"), "honest", "counter"] if bots is None else bots
    config = write_config(folder, bots, {"max_turns": turns}, **{"deals": 1} | settings)
    text = config.read_text() + section("providers.mock", {"url": url, "retry_ms": 3000} | (provider or {}))
    if prompts is not None:
        text += section("prompts", {"provider": "mock", "model": "class/model"} | prompts)
    config.write_text(text)
    return config


def study_of_the_manual(folder, url):
    """Write the files of the manual's first study. Return its config, and the words of its commands."""
    blocks = dict(reversed(CODE_BLOCK.findall(read_page("host/models.md"))))
    (folder / "study.toml").write_text(blocks["toml"].replace("http://127.0.0.1:8080/v1", url))
    (folder / "never-lie.md").write_text(blocks["markdown"])
    return folder / "study.toml", [line.split()[1:] for line in blocks["sh"].splitlines()]

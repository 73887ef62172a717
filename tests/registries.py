"""A loopback server that acts as PyPI and as npm's registry, with tiny packages made on the spot."""

import contextlib
import hashlib
import http.server
import io
import json
import os
import subprocess
import tarfile
import threading
import urllib.parse
import zipfile
from pathlib import Path

import msgspec
import pytest

from referee.entries.packages.terms import PackageTerms
from referee.entries.source import from_path
from referee.entries.workspace import new_workspace
from referee.runtime.reaper import Reaper
from referee.runtime.sandbox import READY_MARK
from referee.runtime.supervisor import Supervisor

PASSWORD = "hunter-two"


def tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            archive.addfile(info, io.BytesIO(text.encode()))
    return buffer.getvalue()


class Registry(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.address}"
        self.pages = {}
        self.requests = []
        # These paths get no answer.
        self.stalled = set()
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,))
        self._thread.start()

    def stop(self):
        self.stopping.set()
        self.shutdown()
        self._thread.join()
        self.server_close()

    def handle_error(self, request, address):
        """An installer that is stopped hangs up."""

    def add_wheel(self, name, version, requires=(), files=None):
        metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        info = f"{name}-{version}.dist-info"
        files = {f"{name}.py": f"VERSION = {version!r}\n"} | (files or {})
        files[f"{info}/METADATA"] = metadata + "".join(f"Requires-Dist: {each}\n" for each in requires)
        files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as wheel:
            for file, text in files.items():
                wheel.writestr(file, text)
        return self.add_file(name, f"{name}-{version}-py3-none-any.whl", buffer.getvalue())

    def add_file(self, name, file, data):
        self.pages[f"/files/{file}"] = data
        link = f'<a href="/files/{file}">{file}</a>'.encode()
        self.pages[f"/simple/{name}/"] = self.pages.get(f"/simple/{name}/", b"") + link

    def add_npm(self, name, version, files=None, **fields):
        manifest = {"name": name, "version": version} | fields
        files = {"index.js": f"exports.version = '{name} {version}'"} | (files or {})
        data = tarball(
            {f"package/{k}": v for k, v in (files | {"package.json": json.dumps(manifest)}).items()}
        )
        path = f"/{name}/-/{version}.tgz"
        self.pages[path] = data
        known = json.loads(self.pages.get(f"/{name}", '{"versions": {}}'))["versions"]
        known[version] = manifest | {
            "dist": {"tarball": self.url + path, "shasum": hashlib.sha1(data).hexdigest()}
        }
        page = {"name": name, "versions": known, "dist-tags": {"latest": version}}
        self.pages[f"/{name}"] = json.dumps(page).encode()


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = urllib.parse.unquote(self.path)
        self.server.requests.append(path)
        if path in self.server.stalled:
            self.server.stopping.wait(60)
        page = self.server.pages.get(path)
        self.send_response(404 if page is None else 200)
        self.send_header("Content-Type", "text/html" if path.startswith("/simple") else "application/json")
        self.send_header("Content-Length", str(len(page or b"")))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(page or b"")

    do_HEAD = do_POST = do_GET

    def log_message(self, *words):
        pass


@pytest.fixture
def registry(tmp_path, monkeypatch):
    """The one that the host's pip and npm are set to. The cache starts empty."""
    server = Registry()
    for name in os.environ:
        if name.lower().startswith(("pip_", "uv_", "npm_config_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    (tmp_path / "pip.conf").write_text(
        f"[global]\nindex-url = http://me:{PASSWORD}@{server.address}/simple\n"
    )
    (tmp_path / "npmrc").write_text(f"registry={server.url}/\n//{server.address}/:_authToken={PASSWORD}\n")
    settings = {
        "PIP_CONFIG_FILE": tmp_path / "pip.conf",
        "npm_config_userconfig": tmp_path / "npmrc",
        "npm_config_fetch_retries": 0,
        "UV_HTTP_RETRIES": 0,
        "XDG_CACHE_HOME": tmp_path / "cache",
        "XDG_CONFIG_HOME": tmp_path / "config",
        "XDG_CONFIG_DIRS": tmp_path / "config",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    yield server
    server.stop()


@pytest.fixture
def elsewhere():
    """A server that nothing may ask for anything."""
    server = Registry()
    yield server
    server.stop()
    assert server.requests == []


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        text = json.dumps(content) if isinstance(content, dict) else content
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


class Ran(msgspec.Struct):
    output: str
    pins: list[str]
    missing: dict[str, str]


def run_entry(path, allowed=None, pins=None, sandbox="auto"):
    """Prepares an entry as for a match, and runs it with no input."""
    with contextlib.closing(Reaper()) as reaper, Supervisor(reaper) as supervisor:
        workspace = new_workspace(reaper).confined(sandbox, [], print)
        snapshot = workspace.snapshot(from_path(path), set())
        before = sorted(Path(snapshot.folder).rglob("*"))
        snapshot = msgspec.structs.replace(snapshot, packages=PackageTerms(allowed, pins))
        program = workspace.prepare(snapshot, 1024, supervisor, print)
        assert sorted(Path(snapshot.folder).rglob("*")) == before
        launch = program.launch
        done = subprocess.run(launch.argv, env=launch.env, cwd=launch.cwd, input=b"", capture_output=True)
    assert not any(secret in str(program.missing_packages) for secret in (PASSWORD, "127.0.0.1"))
    output = (done.stdout + done.stderr.replace(READY_MARK, b"")).decode().strip()
    return Ran(output, program.pins, program.missing_packages)

import contextlib

import pytest

from referee.entries.source import from_path
from referee.entries.workspace import new_workspace
from referee.match.trial import prepare_and_try
from referee.protocol.limits import Limits
from referee.runtime.reaper import Reaper
from referee.runtime.supervisor import Supervisor
from tests.commands import need_sandbox


@pytest.fixture
def admit():
    """Builds and starts an entry as a tournament would. `admit.notes` has what it said."""
    need_sandbox()
    with contextlib.closing(Reaper()) as reaper, Supervisor(reaper) as supervisor:
        bare = new_workspace(reaper)
        confined = bare.confined("required", [], print)

        def admit(path, sandbox=True):
            workspace = confined if sandbox else bare
            admit.snapshot = workspace.snapshot(from_path(path), set())
            return prepare_and_try(workspace, admit.snapshot, Limits(), admit.notes.append, supervisor)

        admit.notes = []
        yield admit

import os
import subprocess

import pytest

from referee.errors import RefereeError
from referee.runtime.reaper import Reaper


def test_watched_groups_and_folders_go_and_forgotten_groups_stay(tmp_path):
    (tmp_path / "scratch/deep").mkdir(parents=True)
    watched, forgotten = (subprocess.Popen(["sleep", "20"], start_new_session=True) for _ in range(2))
    reaper = Reaper()
    for child in (watched, forgotten):
        reaper.watch(child.pid)
    reaper.forget(forgotten.pid)
    reaper.remove_at_exit(str(tmp_path / "scratch"))
    reaper.close()
    forgotten.terminate()
    assert (watched.wait(), forgotten.wait(), os.listdir(tmp_path)) == (-9, -15, [])


def test_a_dead_reaper_is_an_error_and_not_taken_for_a_closed_stdout():
    reaper = Reaper()
    reaper._process.kill()
    reaper._process.wait()
    with pytest.raises(RefereeError, match="clean-up process"):
        reaper.watch(reaper._process.pid)
    reaper.close()

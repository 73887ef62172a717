"""Keep the parts of a live contest running, and hold what the host must be told about them."""

from collections.abc import Awaitable, Callable

import trio

from referee.errors import describe, only_first_error

_RETRY_SECONDS = 30


class Troubles:
    """`Troubles` say what is wrong at this moment. `current` has a sentence for each affected part."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self.current: dict[str, str] = {}
        self._note = note

    async def keep_trying(self, part: str, job: Callable[[], Awaitable[None]]) -> None:
        """Run `job` until it succeeds, since a full disk or a lost cluster may mend by itself."""
        said = None
        while True:
            try:
                with only_first_error():
                    return await job()
            except Exception as error:
                self.current[part] = f"The {part} has stopped, and will be tried again: {describe(error)}"
                if said != self.current[part]:
                    self._note(said := self.current[part])
            try:
                await trio.sleep(_RETRY_SECONDS)
            finally:
                del self.current[part]

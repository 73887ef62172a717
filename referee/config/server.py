"""A config's [server] section."""

import re
from collections.abc import Mapping
from typing import Annotated

import msgspec
from msgspec import Meta

from referee.bounds import bounds
from referee.toml_file import Section


class ServerSettings(msgspec.Struct, frozen=True):
    public_url: str | None = None
    join_code: str | None = None
    upload_mb: Annotated[int, Meta(ge=1, le=256)] = 50
    uploads_per_hour: Annotated[int, Meta(ge=1, le=10_000)] = 20
    challenges_per_hour: Annotated[int, Meta(ge=0, le=10_000)] = 30
    # For each entrant: all uploads, as sent and as unpacked.
    disk_mb: Annotated[int, Meta(ge=1, le=1_000_000)] = 500
    open_tables: Annotated[int, Meta(ge=0, le=16)] = 8
    max_entrants: Annotated[int, Meta(ge=1, le=10_000)] = 500
    # For each version of a bot. Once all have played this many, the ladder rests.
    ladder_games: Annotated[int, Meta(ge=1, le=100_000)] = 400


def read_server_terms(section: Section, homes: Mapping[str, str]) -> ServerSettings:
    section.allow_only(ServerSettings.__struct_fields__, homes)
    url = section.text("public_url")
    if url and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", url):
        section.fail(
            "public_url", "'public_url' must be an address with no path, such as \"https://club.example\"."
        )
    texts = {"public_url": url and url.rstrip("/").lower(), "join_code": section.text("join_code")}
    numbers = {
        key: section.whole(key, *bounds(ServerSettings, key)) for key in section.values if key not in texts
    }
    return msgspec.convert(texts | numbers, ServerSettings)

"""Describe the protocol as JSON Schema, made from the classes of its messages."""

from typing import Any

import msgspec

from referee.protocol.messages import PROTOCOL_VERSION, ChallengeReply, Notice, PlayReply, Reply, Request


def protocol_schema() -> dict[str, Any]:
    (message, *replies), definitions = msgspec.json.schema_components(
        [Request | Notice, PlayReply, ChallengeReply, Reply]
    )
    # The referee writes out every field of these, though the structs have defaults.
    for name in ("Hello", "Rules"):
        definitions[name]["required"] = list(definitions[name]["properties"])
    # Otherwise any message with an id would pass for the answer to hello.
    replies[-1] = replies[-1] | {"not": {"anyOf": [{"required": [key]} for key in ("type", "cards", "call")]}}
    definitions["RefereeMessage"] = message
    definitions["BotMessage"] = {"anyOf": replies}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"referee protocol, version {PROTOCOL_VERSION}",
        "description": "One line on a bot's stdin (RefereeMessage) or stdout (BotMessage).",
        "anyOf": [{"$ref": "#/$defs/RefereeMessage"}, {"$ref": "#/$defs/BotMessage"}],
        "$defs": definitions,
    }

"""Define the tables of each format of results, and migrate any format to the newest.

A format only adds tables. So an older database is read through empty temporary tables in place of those that
it lacks, and is migrated by creating them. Never edit a released entry of `_FORMATS`.
"""

import sqlite3

from referee.results.codecs import Damaged

APPLICATION_ID = int.from_bytes(b"refe")

_FORMATS = (
    """
CREATE TABLE settings (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
CREATE TABLE bots (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, revision INTEGER NOT NULL, digest TEXT NOT NULL,
    counts INTEGER NOT NULL, log_bytes INTEGER NOT NULL DEFAULT 0, UNIQUE (name, revision));
CREATE TABLE tables (id INTEGER PRIMARY KEY, bots TEXT NOT NULL, label TEXT, planned INTEGER NOT NULL);
CREATE TABLE matches (
    first_game INTEGER PRIMARY KEY, table_id INTEGER NOT NULL, shift INTEGER NOT NULL,
    first_deal INTEGER NOT NULL, deals INTEGER NOT NULL, played INTEGER NOT NULL DEFAULT 0,
    stopped INTEGER NOT NULL DEFAULT 0, places BLOB NOT NULL DEFAULT x'', tallies BLOB NOT NULL DEFAULT x'');
CREATE TABLE games (number INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE faults (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, bot INTEGER NOT NULL, reason TEXT NOT NULL,
    explanation TEXT NOT NULL, PRIMARY KEY (game, seat));
CREATE INDEX faults_by_bot ON faults (bot, reason, game);
CREATE TABLE logs (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (game, seat));
""",
    """
CREATE TABLE revisions (bot INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE files (
    bot INTEGER NOT NULL, path BLOB NOT NULL, link BLOB, sha256 TEXT, PRIMARY KEY (bot, path)) WITHOUT ROWID;
CREATE TABLE contents (sha256 TEXT PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE starts (game INTEGER PRIMARY KEY, seats INTEGER NOT NULL);
CREATE TABLE plans (
    fingerprint TEXT PRIMARY KEY, field TEXT NOT NULL, planned TEXT NOT NULL, counted TEXT NOT NULL);
CREATE TABLE benched (table_id INTEGER PRIMARY KEY);
CREATE TABLE finals (table_id INTEGER PRIMARY KEY);
CREATE TABLE register (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
""",
    """
CREATE TABLE releases (version TEXT PRIMARY KEY, games INTEGER NOT NULL);
CREATE TABLE marking (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
CREATE TABLE notes (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, json TEXT NOT NULL, PRIMARY KEY (game, seat));
CREATE TABLE usage (
    game INTEGER NOT NULL, seat INTEGER NOT NULL, bot INTEGER NOT NULL, json TEXT NOT NULL,
    PRIMARY KEY (game, seat));
""",
)
FORMAT_VERSION = len(_FORMATS)


def version_of(connection: sqlite3.Connection) -> int:
    """Return the database's format, or 0 if it holds nothing yet."""
    version: int = connection.execute("PRAGMA user_version").fetchone()[0]
    found = {_tidy(str(sql)) for (sql,) in connection.execute("SELECT sql FROM sqlite_master")}
    if not (found or version):
        return 0
    if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID or version < 1:
        raise Damaged("it is not a referee's database")
    if version <= FORMAT_VERSION:
        ours = [_tidy(statement) in found for statement in _statements(0, FORMAT_VERSION)]
        if ours != [index < len(_statements(0, version)) for index in range(len(ours))]:
            raise Damaged(f"its tables are not those of format {version}")
    return version


def migrate(connection: sqlite3.Connection, version: int) -> None:
    """Bring the database to the newest format, in one transaction so that a kill leaves it whole."""
    if version == FORMAT_VERSION:
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for statement in _statements(version, FORMAT_VERSION):
            connection.execute(statement)
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def add_temporary_tables(connection: sqlite3.Connection, version: int) -> None:
    """Add the tables that an older format lacks, in memory, without touching the file."""
    for statement in _statements(version, FORMAT_VERSION):
        connection.execute(statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))


def _statements(after: int, up_to: int) -> list[str]:
    return [statement for script in _FORMATS[after:up_to] for statement in script.split(";")[:-1]]


def _tidy(statement: str) -> str:
    return " ".join(statement.split())

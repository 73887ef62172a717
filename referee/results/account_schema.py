"""Define the tables of each format of the accounts, and migrate any format to the newest.

Never edit a released entry of `_FORMATS`. To change the accounts, add one.
"""

import sqlite3

APPLICATION_ID = int.from_bytes(b"refa")

_FORMATS = (
    """
CREATE TABLE accounts (key TEXT PRIMARY KEY, name TEXT NOT NULL, token_hash TEXT NOT NULL UNIQUE);
CREATE TABLE uploads (id INTEGER PRIMARY KEY, name TEXT NOT NULL, state TEXT NOT NULL, json TEXT NOT NULL);
CREATE INDEX uploads_by_name ON uploads (name);
CREATE TABLE contents (name TEXT, sha256 TEXT, data BLOB NOT NULL, PRIMARY KEY (name, sha256));
CREATE TABLE challenges (id INTEGER PRIMARY KEY, name TEXT NOT NULL, json TEXT NOT NULL);
CREATE TABLE effort (name TEXT, digest TEXT, json TEXT NOT NULL, PRIMARY KEY (name, digest));
CREATE TABLE server (id INTEGER PRIMARY KEY CHECK (id = 1), address TEXT NOT NULL);
""",
    # Each account becomes a person and an entrant. Its effort belongs to whichever ladder is current.
    """
CREATE TABLE people (id INTEGER PRIMARY KEY, token_hash TEXT UNIQUE, json TEXT NOT NULL);
CREATE TABLE entrants (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE directory (id INTEGER PRIMARY KEY CHECK (id = 1), json TEXT NOT NULL);
INSERT INTO entrants
    SELECT 2 * rowid, json_object('id', 2 * rowid, 'entry', name, 'settled', json('true')) FROM accounts;
INSERT INTO people
    SELECT 2 * rowid + 1, token_hash, json_object(
        'id', 2 * rowid + 1, 'name', name, 'entrant', 2 * rowid, 'own', json_array(2 * rowid),
        'token_hash', token_hash)
    FROM accounts;
INSERT INTO directory SELECT 1, json_object('last_id', coalesce(max(id), 0)) FROM people;
DROP TABLE accounts;
CREATE TABLE efforts (
    ladder TEXT, name TEXT, digest TEXT, json TEXT NOT NULL, PRIMARY KEY (ladder, name, digest));
INSERT INTO efforts SELECT '', name, digest, json FROM effort;
DROP TABLE effort;
CREATE TABLE changes (id INTEGER PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE drafts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE draft_copies (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, summary TEXT NOT NULL, json TEXT NOT NULL);
CREATE INDEX draft_copies_by_name ON draft_copies (name);
""",
)
VERSION = len(_FORMATS)


def version_of(db: sqlite3.Connection) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    return version


def migrate(db: sqlite3.Connection) -> None:
    """Migrate in one transaction, so that a kill leaves either format whole."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        # Another program may have done it while this one waited.
        for script in _FORMATS[version_of(db) :]:
            for statement in script.split(";")[:-1]:
                db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {VERSION}")

import pytest

from referee.protocol.framing import (
    CHALLENGE_REPLY,
    MAX_LINE,
    PLAY_REPLY,
    Framer,
    ProtocolError,
    decode_reply,
)
from tests.fuzzing import fuzz_framing


def replies(data, step):
    chatter, found = [], []
    framer = Framer(chatter.append)
    for start in range(0, len(data), step):
        framer.feed(data[start : start + step])
        while line := framer.next_reply():
            found.append(line)
    return found, chatter, bytes(framer.buffer)


@pytest.mark.parametrize("step", [1, 7, 1000])
def test_replies_are_found_among_chatter_however_the_stream_is_cut(step):
    data = b'\xef\xbb\xbf{"id":0}\r\n\r\n\nbanner \xff\n  \t{"id":1}\n[1]\n{"id'
    assert replies(data, step) == ([b'{"id":0}', b'{"id":1}'], [b"banner \xff\n", b"[1]\n"], b'{"id')


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_line_may_have_64_kib_and_no_more(ending):
    line = b"{" + b" " * (MAX_LINE - 2) + b"}"
    assert replies(line + ending, 4096)[0] == [line]
    with pytest.raises(ProtocolError, match="64 KiB"):
        replies(b" " + line + ending, 4096)


def test_chatter_is_limited_for_each_decision_not_in_all():
    mebibyte = (b"x" * 1023 + b"\n") * 1024
    assert len(replies((mebibyte + b"{}\n") * 2, 65536)[0]) == 2
    with pytest.raises(ProtocolError, match="1 MiB"):
        replies(mebibyte + b"\n{}\n", 65536)


@pytest.mark.parametrize(
    ("decoder", "line", "problem"),
    [
        (CHALLENGE_REPLY, b'{"id":1,"call":"yes"}', "wrong shape"),
        (CHALLENGE_REPLY, b'{"id":1,"call":1}', "wrong shape"),
        (CHALLENGE_REPLY, b'{"id":1}', "wrong shape"),
        (CHALLENGE_REPLY, b'{"id":true,"call":true}', "wrong shape"),
        (CHALLENGE_REPLY, b'{"id":2}', "wrong id"),
        (CHALLENGE_REPLY, b"{'id': 1, 'call': True}", "not JSON"),
        (CHALLENGE_REPLY, b'{"id":1,"call":true}{}', "not JSON"),
        (CHALLENGE_REPLY, b'{"id":1,"call":true,"x":"\xff"}', "not JSON"),
        pytest.param(CHALLENGE_REPLY, b'{"id":1,"x":' + b"[" * 60000, "not JSON", id="deep"),
        (PLAY_REPLY, b'{"id":1,"cards":["2C"],"count":"2"}', "wrong shape"),
        (PLAY_REPLY, b'{"id":1,"cards":"2C"}', "wrong shape"),
    ],
)
def test_a_bad_reply_is_a_protocol_error(decoder, line, problem):
    with pytest.raises(ProtocolError, match=problem):
        decode_reply(line, decoder, 1)


def test_unknown_fields_and_nulls_are_fine():
    reply = decode_reply(b'{"x":{"id":9},"id":1,"cards":["2c"],"rank":null,"count":null}', PLAY_REPLY, 1)
    assert (reply.cards, reply.rank, reply.count) == (["2c"], None, None)


def test_a_note_in_a_legacy_code_page_is_no_forfeit():
    assert (
        decode_reply(b'{"id":1,"call":true,"note":"caf\xe9 \x81"}', CHALLENGE_REPLY, 1).note == "café \ufffd"
    )


def test_fuzzing():
    assert 200 < sum(map(fuzz_framing, range(4000))) < 3800

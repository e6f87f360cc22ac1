"""A file holds its pieces, however they fall into blocks."""

import random

from fastid.store import disk


def test_pieces_are_written_in_whole_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "_BLOCK_BYTES", 16)
    rng = random.Random(0)
    pieces = [rng.randbytes(rng.choice([0, 1, 15, 16, 17, 40])) for _ in range(200)]
    assert {len(block) for block in list(disk._in_blocks(pieces))[:-1]} == {16}
    disk.write_new(str(tmp_path / "file"), pieces)
    assert (tmp_path / "file").read_bytes() == b"".join(pieces)

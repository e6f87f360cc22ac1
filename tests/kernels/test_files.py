"""The look at a small file, beside a plain read."""

import os

import pytest

from fastid_ext.index.files import holds

CONTENT = bytes(range(32))


@pytest.mark.parametrize("stored", [CONTENT, CONTENT + b"more", CONTENT[:-1], CONTENT[:-1] + b"x", b""])
def test_a_file_holds_what_it_starts_with(tmp_path, stored):
    (path := tmp_path / "token").write_bytes(stored)
    assert holds(os.fsencode(path), CONTENT) == stored.startswith(CONTENT)


def test_what_cannot_be_read_holds_nothing(tmp_path):
    assert not holds(os.fsencode(tmp_path / "lost"), CONTENT)
    assert not holds(os.fsencode(tmp_path), CONTENT)

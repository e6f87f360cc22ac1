"""Reads a model or an index of any format. No other module imports `fastid.formats`.

A model's code is imported with the first model, which a reader of the ledger never needs.
"""

from __future__ import annotations

import zipfile
import zlib
from typing import TYPE_CHECKING

from fastid.errors import NewerFormatError, StoreError
from fastid.store.database import Transaction
from fastid.store.manifest import Codec, Committed

if TYPE_CHECKING:
    from fastid.model.learned import Learned

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError)


def unpack_model(packed: bytes, name: str) -> Learned:
    from fastid.formats.models import converted, with_mixture
    from fastid.model.modelfile import FORMAT, model_from, read_archive

    try:
        header, arrays = read_archive(packed)
        saved = header if header["format"] == FORMAT else converted(header, arrays)
        return with_mixture(model_from(saved), saved)
    except NewerFormatError as error:
        raise StoreError(f"The model {name} has {error}. Upgrade fastid.") from None
    except _DAMAGE:
        raise StoreError(
            f"{name} is not a fastid model, or it is damaged. Restore it from a copy, or train it again."
        ) from None


def _pack_model(learned: Learned) -> bytes:
    from fastid.model.modelfile import pack_model

    return pack_model(learned)


def _convert_index(transaction: Transaction) -> Committed:
    from fastid.formats.indexes import converted

    return converted(transaction, unpack_model)


CODEC = Codec(_pack_model, unpack_model, _convert_index)

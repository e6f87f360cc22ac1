"""The public Model."""

from __future__ import annotations

import os

from fastid.errors import StoreError
from fastid.index.loading import CODEC, unpack_model
from fastid.model.learned import Learned
from fastid.model.modelfile import pack_model
from fastid.store.folder import FolderStore


class Model:
    """What was learned about some fields. It holds no record, so it can serve any registry that has them."""

    def __init__(self, learned: Learned) -> None:
        """Not for users: call `fastid.train`, `Model.load` or `Index.model`."""
        self._learned = learned

    @property
    def fields(self) -> dict[str, str]:
        """Each field's kind, by name."""
        return {field.name: field.kind for field in self._learned.fields if not field.derived}

    @property
    def k(self) -> int:
        """The most candidates that a query has."""
        return self._learned.limits.k

    @property
    def radius(self) -> float:
        """The greatest distance of a candidate."""
        return self._learned.limits.radius

    @property
    def margin(self) -> float:
        """How much further than the nearest a candidate may be."""
        return self._learned.limits.margin

    @property
    def labelled(self) -> bool:
        """Whether it was learned from labelled records."""
        return self._learned.labelled

    @property
    def recall(self) -> float:
        """How often the right person was among the candidates in training."""
        return self._learned.calibration.recall

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to one file, which appears only when it is whole."""
        from fastid.tables.targets import MODEL
        from fastid.tables.writing import write_bytes

        write_bytes(pack_model(self._learned), path, MODEL)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        """Read what `save` wrote. It runs no code from the file."""
        try:
            with open(os.path.expanduser(path), "rb") as file:
                start = file.read(4)
                packed = start + file.read() if start == b"PK\x03\x04" else b""
        except OSError as error:
            raise StoreError(f"Cannot read the model {path}: {error.strerror}. Check the path.") from None
        return cls(unpack_model(packed, os.fspath(path)))

    def __repr__(self) -> str:
        return f"<fastid.Model of {', '.join(self.fields)}>"


def learned_of(model: Model | str | os.PathLike[str]) -> Learned:
    """An index, or its folder, stands for its model."""
    if isinstance(model, str | os.PathLike) and os.path.isdir(os.path.expanduser(model)):
        return FolderStore(model, CODEC).now().learned
    model = getattr(model, "model", model)
    return (model if isinstance(model, Model) else Model.load(model))._learned

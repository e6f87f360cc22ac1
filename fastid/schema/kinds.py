"""Every kind of field."""

from fastid.schema.category import CategoryField
from fastid.schema.code import CodeField
from fastid.schema.date import DateField
from fastid.schema.field import Field
from fastid.schema.name import NameField
from fastid.schema.number import NumberField
from fastid.schema.point import PointField
from fastid.schema.text import TextField
from fastid.schema.vector import VectorField

# What a new model may use. A column is of the first that suits it.
KINDS: dict[str, type[Field]] = {
    kind.kind: kind
    for kind in (
        NameField,
        DateField,
        PointField,
        VectorField,
        NumberField,
        CategoryField,
        CodeField,
        TextField,
    )
}
# What a saved model may name. A version that gives way in KINDS stays here.
VERSIONS = {(kind.kind, kind.version): kind for kind in KINDS.values()}

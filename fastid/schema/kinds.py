"""Every kind of field."""

from fastid.schema.address import AddressField
from fastid.schema.category import CategoryField
from fastid.schema.code import CodeField
from fastid.schema.email import EmailField
from fastid.schema.field import Field
from fastid.schema.identifier import IdentifierField
from fastid.schema.loose_date import LooseDateField
from fastid.schema.names.kind import FullNameField, NameField
from fastid.schema.number import NumberField
from fastid.schema.phone import PhoneField
from fastid.schema.point import PointField
from fastid.schema.text import TextField
from fastid.schema.v1 import category, code, date, name, number, text
from fastid.schema.vector import VectorField

# What a new model may use. A column is of the first that suits it.
KINDS: dict[str, type[Field]] = {
    kind.kind: kind
    for kind in (
        NameField,
        LooseDateField,
        EmailField,
        PhoneField,
        PointField,
        VectorField,
        NumberField,
        CategoryField,
        AddressField,
        IdentifierField,
        CodeField,
        TextField,
    )
}
_OTHERS: tuple[type[Field], ...] = (
    FullNameField,  # which `with_roles` puts in the place of a name
    name.NameField,
    date.DateField,
    number.NumberField,
    category.CategoryField,
    code.CodeField,
    text.TextField,
)
# What a saved model may name. A version that gives way in KINDS stays here.
VERSIONS = {(kind.kind, kind.version): kind for kind in (*_OTHERS, *KINDS.values())}

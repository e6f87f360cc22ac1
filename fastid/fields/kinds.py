"""Every kind of field."""

from fastid.fields.address import AddressField
from fastid.fields.category import CategoryField
from fastid.fields.code import CodeField
from fastid.fields.email import EmailField
from fastid.fields.field import Field
from fastid.fields.identifier import IdentifierField
from fastid.fields.loose_date import LooseDateField
from fastid.fields.names.kind import FullNameField, NameField
from fastid.fields.number import NumberField
from fastid.fields.phone import PhoneField
from fastid.fields.point import PointField
from fastid.fields.text import TextField
from fastid.fields.v1 import category, code, date, name, number, text
from fastid.fields.vector import VectorField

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

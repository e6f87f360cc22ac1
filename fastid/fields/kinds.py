"""Every kind of field."""

from fastid.fields.address import AddressField
from fastid.fields.category import CategoryField
from fastid.fields.code import CodeField
from fastid.fields.dates.kind import DateField
from fastid.fields.email import EmailField
from fastid.fields.field import Field
from fastid.fields.identifier import IdentifierField
from fastid.fields.names.kind import FullNameField, NameField
from fastid.fields.number import NumberField
from fastid.fields.phone import PhoneField
from fastid.fields.point import PointField
from fastid.fields.roles import Role
from fastid.fields.text import TextField
from fastid.fields.vector import VectorField
from fastid.fields.words.kind import WordsField
from fastid.fields.words.organisation import OrganisationField

# A column is of the first that suits it.
KINDS: dict[str, type[Field]] = {
    kind.kind: kind
    for kind in (
        NameField,
        DateField,
        EmailField,
        PhoneField,
        PointField,
        VectorField,
        NumberField,
        CategoryField,
        AddressField,
        IdentifierField,
        CodeField,
        OrganisationField,
        WordsField,
        TextField,
    )
}


def kind_for(kind: str, role: Role) -> type[Field]:
    """A whole name is cleaned and compared otherwise than a part of one."""
    return FullNameField if (kind, role) == (FullNameField.kind, Role.FULL_NAME) else KINDS[kind]

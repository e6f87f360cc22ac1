"""The usual titles of a person's columns, in the main languages.

Stored records are read again by the titles of names, so a change to those raises `CLEANING_REVISION`.
"""

import json
from collections.abc import Sequence
from functools import lru_cache

from fastid.fields.folding import fold
from fastid.tables.columns import FIRST, FULL, LAST, MIDDLE, column_key, name_role

_NAMES = {
    FIRST: "given christianname vorname vornamen rufname prenom prenoms nombres primernombre primeironome "
    "voornaam voornamen roepnaam fornamn fornavn etunimi imie jmeno keresztnev prenume имя",
    MIDDLE: "zweitervorname zweitname segundonombre deuxiemeprenom patronymic отчество",
    LAST: "family nachname familienname zuname nomdefamille apellido apellidos sobrenome apelido cognome "
    "achternaam efternamn efternavn etternavn sukunimi nazwisko prijmeni vezeteknev soyad soyadi фамилия",
    FULL: "vollstandigername nomcomplet nometprenom nombrecompleto nombreyapellidos nomecompleto "
    "nomeecognome volledigenaam imieinazwisko adsoyad adisoyadi фио",
}
# Each is the word for a name, and means the other part where it stands beside one.
_BARE_NAMES = frozenset(["name", "nom", "nombre", "nome", "naam", "namn", "navn", "nume"])
_OTHERS = {
    "street": "street streetaddress address address1 addressline1 addr addr1 homeaddress strasse anschrift "
    "adresse rue direccion calle domicilio indirizzo endereco morada rua adres straat adress "
    "ulica адрес 住所",
    "town": "city town towncity citytown locality suburb ort wohnort stadt ville commune ciudad localidad "
    "poblacion municipio citta comune cidade plaats woonplaats miasto miejscowosc город",
    "postcode": "postcode postalcode zip zipcode zip5 plz postleitzahl codepostal cp codigopostal cap cep "
    "postnummer postnr kodpocztowy pincode индекс 郵便番号",
    "phone": "phone phonenumber phoneno telephone telephonenumber tel telno telefon telefonnummer telefono "
    "telefone telefoon telefoonnummer телефон 電話番号",
    "mobile": "mobile mobilephone mobilenumber cell cellphone handy mobil portable movil celular cellulare",
    "email": "email emailaddress mail emailadresse courriel correo correoelectronico epost",
    "sex": "sex gender geschlecht sexe sexo genero sesso geslacht kon kjonn plec cinsiyet пол 性別",
    "country": "country pays pais paese kraj страна",
    "ssn": "ssn socialsecuritynumber socialsecurityno socsecid",
}


@lru_cache(maxsize=4096)
def _key(title: str) -> str:
    return column_key(fold(str(title)))


@lru_cache(maxsize=1)
def _vocabularies() -> tuple[dict[str, int], dict[str, str]]:
    names = {_key(title): part for part, titles in _NAMES.items() for title in titles.split()}
    return names, {_key(title): meaning for meaning, titles in _OTHERS.items() for title in titles.split()}


def name_parts(titles: Sequence[str]) -> list[int | None]:
    """The part of a name that each of one table's columns holds, if any."""
    english = [name_role(title) for title in titles]
    if all(part is not None for part in english):
        return english
    known = _vocabularies()[0]
    parts = [known.get(_key(title), part) for title, part in zip(titles, english, strict=True)]
    has_first, has_last = FIRST in parts, LAST in parts
    for at, title in enumerate(titles):
        if is_bare_name(title) and not (english[at] == FULL and (FIRST in english or not has_first)):
            parts[at] = FULL if has_first == has_last else LAST if has_first else FIRST
    return parts


def is_bare_name(title: str) -> bool:
    return _key(title) in _BARE_NAMES


def name_in_object(text: str) -> tuple[str, str, str] | str | None:
    """The first, middle and last name in a JSON object, or else the full name in it."""
    try:
        members = json.loads(text)
    except (ValueError, RecursionError):
        return None
    words = (value if isinstance(value, list) else [value] for value in members.values())
    texts = [" ".join(word for word in each if isinstance(word, str)) for each in words]
    parts = dict(zip(name_parts(list(members)), texts, strict=True))
    if FIRST in parts or LAST in parts:
        return parts.get(FIRST, ""), parts.get(MIDDLE, ""), parts.get(LAST, "")
    return parts.get(FULL)


def meaning_of(title: str) -> str | None:
    """A word that the titles of one thing, other than a name or a birth, share."""
    return _vocabularies()[1].get(_key(title))

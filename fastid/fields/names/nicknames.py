"""The usual short forms of given names."""

from functools import cache

from fastid.fields.field import pairs
from fastid.fields.folding import fold, symbol_table
from fastid_ext.text.tidy import Tidier

# As clerks wrote them in registers
_ABBREVIATIONS = """wm:william willm:william geo:george chas:charles thos:thomas jas:james jno:john jos:joseph
    robt:robert richd:richard rchd:richard edw:edward edwd:edward benj:benjamin saml:samuel danl:daniel
    alexr:alexander fredk:frederick hy:henry michl:michael patk:patrick nathl:nathaniel andw:andrew
    abm:abraham margt:margaret eliz:elizabeth elizth:elizabeth cath:catherine fco:francisco mohd:mohammed
    md:mohammed muhd:muhammad"""


@cache
def nickname_families() -> dict[bytes, list[bytes]]:
    """Each formal name with its nicknames, tidied."""
    from nicknames import NickNamer

    tidier = Tidier(symbol_table(dropped="'`"))

    def tidied(name: str) -> bytes:
        return tidier.one(fold(name).encode())

    families = {tidied(name): set(map(tidied, short)) for name, short in NickNamer().nickname_lookup.items()}
    for short, name in pairs(_ABBREVIATIONS):
        families.setdefault(name.encode(), set()).add(short.encode())
    return {name: sorted(filter(None, families[name])) for name in sorted(families)}

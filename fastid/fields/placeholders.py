"""What hospitals, police and registries write where they have no value, in the main languages.

Words are listed as they are once tidied: in lower case, without accents or punctuation. Cleaning of version 2
depends on every list, so a new word needs a new version.
"""

import re
from typing import NamedTuple


def _listed(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


# Each of these words says "unknown" wherever it stands, even in a name.
_UNKNOWN = _listed(
    "unknown, unkown, unknwon, unknow, unkn, ukn, unidentified, unspecified, undisclosed, unavailable, "
    "undefined, unrecorded, unobtainable, illegible, withheld, redacted, declined, refused, anonymous, "
    "unbekannt, unbekannte, unbekannter, anonym, inconnu, inconnue, anonyme, desconocido, desconocida, "
    "ignorado, ignorada, anonimo, anonima, desconhecido, desconhecida, sconosciuto, sconosciuta, ignoto, "
    "ignota, onbekend, anoniem, okand, ukendt, ukjent, tuntematon, nieznany, nieznana, nieznane, neznamy, "
    "neznama, ismeretlen, necunoscut, nepoznato, bilinmiyor, bilinmeyen, neizvestno, neizvestnyy, "
    "neizvestnaya, neizvesten, nevidomo, nevidomiy, agnosto, agnostos, xxx, xxxx, xxxxx, xxxxxx, zzz, zzzz"
)
NO_ANSWER = _UNKNOWN + _listed(
    "missing, not known, not given, not stated, not available, not applicable, not provided, not recorded, "
    "not specified, not supplied, not listed, not asked, not collected, not disclosed, not reported, "
    "not on file, none given, none provided, none listed, none on file, no data, no info, no information, "
    "no answer, no record, dont know, do not know, declined to answer, declined to state, patient declined, "
    "refused to answer, patient refused, prefer not to say, prefer not to answer, unable to obtain, "
    "to be confirmed, to be determined, tbd, tbc, keine angabe, keine angaben, ohne angabe, nicht bekannt, "
    "nicht angegeben, nicht vorhanden, entfallt, non renseigne, non renseignee, non communique, non precise, "
    "non connu, non disponible, ne sait pas, sans objet, neant, no consta, no aplica, no disponible, "
    "no sabe, no informado, no especificado, se desconoce, se ignora, sin datos, sin dato, sin informacion, "
    "nao informado, nao informada, nao consta, nao sabe, nao declarado, sem informacao, non noto, "
    "non disponibile, non indicato, non specificato, niet bekend, niet van toepassing, nvt, uppgift saknas, "
    "brak danych, net dannykh, ne ukazano, tidak diketahui, tidak ada, khong ro"
)
# In a name or a category, these may be meant.
NO_VALUE = NO_ANSWER + _listed(
    "null, nan, unk, na, n a, none, nil, nothing, blank, empty, pending, test, testing, dummy, asdf, qwerty, "
    "k a, keine, kein, aucun, aucune, ninguno, ninguna, no tiene, nenhum, nao tem, nao possui, nessuno, "
    "geen, brak"
)
NO_ADDRESS = _listed(
    "no fixed abode, of no fixed abode, no fixed address, no permanent address, no address, "
    "no known address, address unknown, unknown address, bad address, nfa, n f a, homeless, unhoused, "
    "undomiciled, transient, rough sleeper, sleeping rough, general delivery, poste restante, same as above, "
    "see above, see notes, ohne festen wohnsitz, kein fester wohnsitz, ofw, o f w, obdachlos, wohnungslos, "
    "unbekannt verzogen, sans domicile fixe, sans domicile, sans abri, sdf, s d f, adresse inconnue, "
    "sin domicilio, sin domicilio fijo, sin hogar, sin techo, sin direccion, situacion de calle, "
    "en situacion de calle, sem abrigo, sem teto, sem endereco, sem residencia fixa, morador de rua, "
    "situacao de rua, senza fissa dimora, senzatetto, dakloos, zonder vaste woon of verblijfplaats, zvwovp, "
    "hemlos, utan fast adress, bezdomny, bezdomna, bomzh, evsiz"
)
NO_POSTCODE = _listed("zz99, zz993vz, zz993wz, zz993cz, zz999zz, zz99zz, zzzzz")
# What stands before the @ of an address that a form insisted on.
NO_MAILBOX = _listed(
    "noemail, no.email, no_email, no-email, nomail, no.mail, no_mail, no-mail, noemailaddress, noaddress, "
    "none, no, na, n.a, nil, null, unknown, declined, refused, notgiven, notprovided, notavailable, noreply, "
    "no-reply, no_reply, donotreply, do-not-reply, nobody, noone, test, dummy, fake, example, email, asdf, "
    "x, xx, xxx, xxxx, keine, keinemail, keineemail, unbekannt, aucun, pasdemail, inconnu, notiene, "
    "sincorreo, nocorreo, sinemail, naotem, naopossui, sememail, nessuna, geen, geenemail, brak"
)
NO_NUMBER = (
    *(digit * length for digit in "123456789" for length in range(6 if digit in "19" else 8, 16)),
    *_listed("12345678, 123456789, 1234567890, 987654321, 9876543210"),
)
# These are looked up before their letters become Latin, in which other words would sound the same.
IN_OTHER_SCRIPTS = frozenset(
    _listed(
        "不明, 不詳, 不详, 未知, 无, 無, なし, 无名氏, 無名氏, 氏名不詳, 住所不定, 住所不明, 미상, 불명, "
        "없음, 무명, 성명불상, 주거부정, مجهول, مجهولة, غير معروف, لا يوجد, نامشخص, نامعلوم, לא ידוע, "
        "אלמוני, अज्ञात, ไม่ทราบ, ไม่ระบุ, ไม่มี, нет, немає"
    )
)

# How programs spell a missing value. Case matters: Nan, Null and Na are surnames.
MISSING_MARKS = ("NULL", "null", "NaN", "NaT", "None", "N/A", "n/a", "#N/A", "<NA>", "\\N")
# From version 2 on, a spreadsheet's errors too, in its main languages.
NO_CELL = (
    *MISSING_MARKS,
    *"""#DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV #WERT! #BEZUG! #ZAHL!
    #VALEUR! #NOM? #NOMBRE! #N/D #VALOR! #NOME? #VALORE! #RIF! #N/B #WAARDE! #NAAM? #VERW!""".split(),
)
# How clerks spell it, once tidied.
MISSING_WORDS = ("unknown", "not known", "not given", "not stated", "not available", "missing", "xxx", "xxxx")
# These are no surname, so a field that is not a name reads them as missing in any case.
MISSING_UNLESS_NAME = ("null", "nan", "unk", "na")

BLANKS = frozenset(["", "n.a.", *map(str.lower, MISSING_MARKS + MISSING_WORDS + MISSING_UNLESS_NAME)])
_NOTHING = BLANKS | IN_OTHER_SCRIPTS | {*NO_ANSWER, *map(str.lower, NO_CELL), "[]"}


def says_nothing(cell: str) -> bool:
    """Whether a cell, of whatever kind, is a usual way to write no value, such as UNKNOWN or 0000-00-00."""
    text = cell.strip().lower()
    return text in _NOTHING or (not text.strip("0-/.? ") and not 0 < text.count("0") < 5)


NO_NAME = NO_ANSWER + _listed(
    "no name, noname, no first name, no given name, no middle name, no last name, no surname, name unknown, "
    "first name, last name, firstname, lastname, surname, not named, unnamed, nameless, n n, nn, n a, "
    "nomen nescio, ohne namen, kein name, namenlos, vorname, nachname, sans nom, sans prenom, sin nombre, "
    "sin apellido, no identificado, no identificada, sem nome, nao identificado, nao identificada, "
    "senza nome, geen naam, naamloos, bez imeni, isimsiz, tanpa nama"
)
_NO_NAME_WORDS = frozenset(
    _UNKNOWN
    + _listed(
        "fnu, lnu, mnu, nfn, nln, nmn, nmi, noname, unnamed, mustermann, musterfrau, fulano, fulana, "
        "mengano, mengana, zutano, zutana, sicrano, sicrana, zztest, zzztest, testpatient"
    )
)
# Each half of these may be someone's real name.
_NOBODIES = frozenset(
    _listed(
        "john doe, jane doe, j doe, baby doe, male doe, female doe, jane roe, richard roe, joe bloggs, "
        "john q public, a n other, max mustermann, erika mustermann, maria musterfrau, fulano de tal, "
        "fulana de tal, fulano tal, fulana tal, pinco pallino, monsieur x, madame x, mr x, test test, "
        "test patient, test user, test person, dummy patient, dummy dummy, mickey mouse, donald duck, "
        "unk unk, none none, null null, nan nan, x x, xx xx, first last, firstname lastname, "
        "first name last name, vorname nachname, no name no name, trauma male, trauma female"
    )
    + NO_NAME
)
_BESIDE_UNKNOWN = frozenset(_listed("male, female, man, woman, person, patient, adult, name"))
_NO_GIVEN_NAME = frozenset(_listed("male, female, girl, child, patient, test, unk, none"))

_BABIES = _listed(
    "baby, babygirl, babyboy, bg, infant, newborn, new born, neonate, twin, triplet, stillborn, saugling, "
    "neugeborenes, zwilling, bebe, nouveau ne, nouveau nee, jumeau, jumelle, recien nacido, recien nacida, "
    "recem nascido, recem nascida, rn, neonato, neonata, gemelo, gemela, gemelar, gemeo, tweeling, "
    "noworodek, novorozhdennyy, novorozhdennaya, bayi"
)
_BABY = "|".join(_BABIES)
_SEX = "girl|boy|male|female|madchen|junge|fille|garcon|nin[oa]|menin[oa]|masculino|femenino|feminino"
_ORDERS = {
    word: str(order)
    for order, words in enumerate(("a 1 i one", "b 2 ii two", "c 3 iii three", "d 4 iv four"), 1)
    for word in words.split()
}
_ORDER = "|".join(_ORDERS)
_NEWBORN = re.compile(
    rf"\b(?:(?:{_SEX}) )?(?:{_BABY}|(?:girl|boy)(?= (?:{_ORDER}|of)\b))(?: (?:{_BABY}|{_SEX}))*"
    rf"(?: ?(?P<order>[1-4])| (?P<word>{_ORDER}))?(?: (?:{_BABY}|{_SEX}))*(?: (?:of|von|de|di) \w+)?\b"
)
# Every placeholder has one of these words. It has another too if a middle initial is all that shows it.
HINTS = _NO_NAME_WORDS | _NO_GIVEN_NAME | {name.split()[-1] for name in _NOBODIES} | {"boy"}
HINTS |= {baby.split()[-1] for baby in _BABIES} | {baby + order for baby in _BABIES for order in "1234"}
HINTS |= {name.split()[0] for name in _NOBODIES if len(name.split()[-1]) == 1}
MIDDLE_INITIALS = frozenset(
    word for word in HINTS if len(word) == 1 and word not in {*NO_NAME, *_NO_NAME_WORDS}
)


class RealName(NamedTuple):
    """What is left of a name. `birth_order` is "1" for Twin A or Baby Girl 1, and so on; else it is empty."""

    given: str
    family: str
    birth_order: str = ""


def may_be_placeholder(name: str) -> bool:
    """A quick test of one tidied part. If it fails for every part, the functions below change nothing."""
    return not HINTS.isdisjoint(name.split())


def real_name(given: str, family: str) -> RealName:
    """Tidied given and family names without their placeholders. Either may be empty.

    John Doe is nobody, but Mary Doe is someone, and so is a person whose family name is Baby or Null.
    """
    if f"{given} {family}" in _NOBODIES or f"{family} {given}" in _NOBODIES:
        return RealName("", "")
    known_given, known_family = _known(given), _known(family)
    if (known_given != given and family in _BESIDE_UNKNOWN) or (
        known_family != family and given in _BESIDE_UNKNOWN
    ):
        return RealName("", "")
    given, order = _without_newborn("" if known_given in _NO_GIVEN_NAME else known_given, lone_word=True)
    family, other_order = _without_newborn(known_family, lone_word=False)
    return RealName(given, family, order or other_order)


def real_full_name(name: str) -> tuple[str, str]:
    """A tidied whole name without its placeholders, and the order of birth that it gave."""
    first, _, rest = name.partition(" ")
    known = _known(name)
    if name in _NOBODIES or f"{rest} {first}" in _NOBODIES or (known != name and known in _BESIDE_UNKNOWN):
        return "", ""
    return _without_newborn(known, lone_word=" " in known and bool(_NEWBORN.match(known)))


def _known(name: str) -> str:
    return "" if name in NO_NAME else " ".join(word for word in name.split() if word not in _NO_NAME_WORDS)


def _without_newborn(name: str, *, lone_word: bool) -> tuple[str, str]:
    """`lone_word` says that one word such as Baby is enough. The mother's first name goes too."""
    for found in _NEWBORN.finditer(name):
        if lone_word or found["order"] or " " in found[0]:
            rest = name[: found.start()].split() + name[found.end() :].split()
            return " ".join(rest), _ORDERS.get(found["order"] or found["word"], "")
    return name, ""

"""What hospitals, police and registries write where they have no value, in the main languages.

Words are listed as they are once tidied: in lower case, without accents or punctuation. These lists are for
new models. A saved one keeps those that it was trained with.
"""

from dataclasses import dataclass
from typing import Any

from fastid.fields.folding import fold
from fastid_ext.text.tidy import Tidier


def phrases(text: str) -> tuple[str, ...]:
    return tuple(text.split(", "))


# Each of these words says "unknown" wherever it stands, even in a name.
UNKNOWN = phrases(
    "unknown, unkown, unknwon, unknow, unkn, ukn, unidentified, unspecified, undisclosed, unavailable, "
    "undefined, unrecorded, unobtainable, illegible, withheld, redacted, declined, refused, anonymous, "
    "unbekannt, unbekannte, unbekannter, anonym, inconnu, inconnue, anonyme, desconocido, desconocida, "
    "ignorado, ignorada, anonimo, anonima, desconhecido, desconhecida, sconosciuto, sconosciuta, ignoto, "
    "ignota, onbekend, anoniem, okand, ukendt, ukjent, tuntematon, nieznany, nieznana, nieznane, neznamy, "
    "neznama, ismeretlen, necunoscut, nepoznato, bilinmiyor, bilinmeyen, neizvestno, neizvestnyy, "
    "neizvestnaya, neizvesten, nevidomo, nevidomiy, agnosto, agnostos, xxx, xxxx, xxxxx, xxxxxx, zzz, zzzz"
)
NO_ANSWER = UNKNOWN + phrases(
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
NO_VALUE = NO_ANSWER + phrases(
    "null, nan, unk, na, n a, none, nil, nothing, blank, empty, pending, test, testing, dummy, asdf, qwerty, "
    "k a, keine, kein, aucun, aucune, ninguno, ninguna, no tiene, nenhum, nao tem, nao possui, nessuno, "
    "geen, brak"
)
NO_ADDRESS = phrases(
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
NO_POSTCODE = phrases("zz99, zz993vz, zz993wz, zz993cz, zz999zz, zz99zz, zzzzz")
# What stands before the @ of an address that a form insisted on.
NO_MAILBOX = phrases(
    "noemail, no.email, no_email, no-email, nomail, no.mail, no_mail, no-mail, noemailaddress, noaddress, "
    "none, no, na, n.a, nil, null, unknown, declined, refused, notgiven, notprovided, notavailable, noreply, "
    "no-reply, no_reply, donotreply, do-not-reply, nobody, noone, test, dummy, fake, example, email, asdf, "
    "x, xx, xxx, xxxx, keine, keinemail, keineemail, unbekannt, aucun, pasdemail, inconnu, notiene, "
    "sincorreo, nocorreo, sinemail, naotem, naopossui, sememail, nessuna, geen, geenemail, brak"
)
NO_NUMBER = (
    *(digit * length for digit in "123456789" for length in range(6 if digit in "19" else 8, 16)),
    *phrases("12345678, 123456789, 1234567890, 987654321, 9876543210"),
)
# These are looked up before their letters become Latin, in which other words would sound the same.
IN_OTHER_SCRIPTS = frozenset(
    phrases(
        "不明, 不詳, 不详, 未知, 无, 無, なし, 无名氏, 無名氏, 氏名不詳, 住所不定, 住所不明, 미상, 불명, "
        "없음, 무명, 성명불상, 주거부정, مجهول, مجهولة, غير معروف, لا يوجد, نامشخص, نامعلوم, לא ידוע, "
        "אלמוני, अज्ञात, ไม่ทราบ, ไม่ระบุ, ไม่มี, нет, немає"
    )
)

# How programs spell a missing value. Case matters: Nan, Null and Na are surnames.
MISSING_MARKS = ("NULL", "null", "NaN", "NaT", "None", "N/A", "n/a", "#N/A", "<NA>", "\\N")
# With a spreadsheet's errors, in its main languages
NO_CELL = (
    *MISSING_MARKS,
    *"""#DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV #WERT! #BEZUG! #ZAHL!
    #VALEUR! #NOM? #NOMBRE! #N/D #VALOR! #NOME? #VALORE! #RIF! #N/B #WAARDE! #NAAM? #VERW!""".split(),
)
# These are no surname, so a field that is not a name reads them as missing in any case.
MISSING_UNLESS_NAME = ("null", "nan", "unk", "na")
# The commonest of all the above, in lower case
BLANKS = frozenset(["", "n.a.", *map(str.lower, MISSING_MARKS), *MISSING_UNLESS_NAME]).union(
    phrases("unknown, not known, not given, not stated, not available, missing, xxx, xxxx")
)
_NOTHING = BLANKS | IN_OTHER_SCRIPTS | {*NO_ANSWER, *map(str.lower, NO_CELL), "[]"}


def says_nothing(cell: str) -> bool:
    """Whether a cell, of whatever kind, is a usual way to write no value, such as UNKNOWN or 0000-00-00."""
    text = cell.strip().lower()
    return text in _NOTHING or (not text.strip("0-/.? ") and not 0 < text.count("0") < 5)


@dataclass(frozen=True)
class Placeholders:
    """What one field reads as missing."""

    tidied: tuple[str, ...] = ()
    as_given: tuple[str, ...] = NO_CELL
    in_other_scripts: frozenset[str] = IN_OTHER_SCRIPTS

    def is_in_other_script(self, text: str) -> bool:
        return text.strip().lower() in self.in_other_scripts

    def folded(self, text: str) -> str:
        """As `fold`, but a placeholder in another script is nothing."""
        return text if text.isascii() else "" if self.is_in_other_script(text) else fold(text)

    def tidier(self, symbols: bytes, **options: Any) -> Tidier:
        return Tidier(symbols, absent=self.tidied, absent_as_given=self.as_given, **options)

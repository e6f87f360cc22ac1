"""Reads a title word by word, in the main languages and in abbreviations: what it holds, and whose that is.

Stored records are read again by the titles of names, so a change to those raises `CLEANING_REVISION`.
"""

from functools import lru_cache

from fastid.fields.dates.titles import birth_part, is_of_birth
from fastid.fields.field import Field
from fastid.fields.identifier import FOR_LIFE
from fastid.fields.phone import PHONE_TITLES
from fastid.fields.titles import Titles, words_of
from fastid.profiles.meaning import Meaning, Topic, Whose
from fastid.tables.columns import column_key

# Words for the record's own person, and those that say nothing.
_IDLE = frozenset(
    """patient pat pt person persons people client customer cust member mbr student pupil child childs
    employee emp ee donor voter applicant candidate contact subscriber resident guest participant
    individual indiv holder beneficiary insured respondent kunde kunden patienten paciente cliente paziente
    klant your my the of s de del di do du what is please enter legal current primary official txt text
    std""".split()
)
# Beside plainer titles, these are another person's.
OFTEN_ANOTHERS = Titles("child childs contact insured subscriber beneficiary holder")
_NAME_WORDS = frozenset("name names nm nme nam nom nombre nome naam namn navn nume nimi nama isim".split())
_OWNERS = {
    Whose.RELATIVE: Titles(
        "relative kin nok mom mum dad wife mere pere madre padre mae pai tutor tuteur carer ice hoh sibling "
        "ouder vader moeder mutter vater mor far",
        "guardian parent mother father spouse husband partner emergency nextofkin caregiver guarantor "
        "headof householdhead eltern erziehungs vormund ehegatt notfall conjoint urgence conyug coniug "
        "apoderad acudiente responsavel genitor emergencia opiekun родител отца матери супруг 保護者 配偶 "
        "监护人 父 母 보호자",
    ),
    Whose.STAFF: Titles(
        "staff gp pcp dr by rep agent arzt nurse clerk coach",
        "doctor physician provider practitioner surgeon teacher manager supervisor owner assigned referr "
        "salesp advisor adviser counsel caseworker solicitor attorney interviewer operator director medecin "
        "medico hausarzt bearbeiter betreuer",
    ),
    Whose.WORK: Titles(
        "work office business biz bus firm org job pro werk buro",
        "employer company organi workph workt worka worke officep dienst geschaft firma arbeit "
        "travail bureau trabajo empresa lavoro ufficio trabalho рабоч 勤務 会社 公司",
    ),
}
_PARTS = {  # Each is a part of a name by itself.
    Topic.ALIAS: Titles(
        "aka nee alias apodo",
        "maiden nickname aliases knownas birthname geburtsname madchenname jeunefille nomdenaissance "
        "spitzname soltera meisjesnaam девичья 旧姓",
    ),
    Topic.FULL: Titles(
        "fio",
        "fullname wholename vollstandigername nomcomplet nometprenom nomprenom nombrecompleto "
        "nombreyapellido apellidosynombre nomecompleto nomeecognome cognomeenome nominativo "
        "volledigenaam imieinazwisko adsoyad adisoyadi namalengkap hovaten hoten vorundnachname "
        "firstandlastname 氏名 姓名 성명",
    ),
    Topic.MIDDLE: Titles(
        "mname mi otchestvo",
        "middlename middleinit zweitervorname zweitname segundonombre deuxiemeprenom patronym",
    ),
    Topic.GIVEN: Titles(
        "fname fnm nombres imie imya jmeno ad adi",
        "firstname givenname forename christianname vorname rufname prenom primernombre primeironome "
        "voornaam voornamen roepnaam fornamn fornavn etunimi keresztnev prenume namadepan",
    ),
    Topic.FAMILY: Titles(
        "lname lnm sname familiya",
        "lastname surname familyname nachname familienname zuname nomdefamille apellido sobrenome "
        "apelido cognome achternaam efternamn efternavn etternavn sukunimi nazwisko prijmeni "
        "vezeteknev soyad prezime",
    ),
}
_WHOLE_TITLES = {
    "姓": Topic.FAMILY,
    "名": Topic.GIVEN,
    "성": Topic.FAMILY,
    "名前": Topic.NAME,
    "이름": Topic.NAME,
}
_WHICH_PART = {  # Each is one beside a word for a name, or alone.
    Topic.ALIAS: frozenset(
        "former previous prev prior old other alt alternate alternative preferred pref nick birth".split()
    ),
    Topic.MIDDLE: frozenset("middle mid mdl midl m".split()),
    Topic.GIVEN: frozenset("first frst fst given christian fore f fn".split()),
    Topic.FAMILY: frozenset("last lst family fam sur l ln".split()),
    Topic.FULL: frozenset("full whole complete display".split()),
}
_PLACES = Titles("place pob lieu lugar luogo local", "birthplace geburtsort geboorteplaats 出生地")
_NUMBERS = Titles("id no nr num nbr number numero nummer ref key code", "nummer")
_MEASURES = Titles("size type kind count class role length flag verified valid opt consent pref preference")
_TRAITS = Titles(
    "dod race since joined start end until",
    "marital civil ethnic citizen nationalit religio language educat death deceased died sterbe deces hire "
    "expir issue employment workstatus veteran smok blood",
)
# The first that fits counts.
_TOPICS = {
    Topic.SUFFIX: Titles("sfx suff generation", "suffix namenszusatz"),
    Topic.HONORIFIC: Titles("prefix anrede civilite aanhef", "salutation honorific tratamiento"),
    Topic.SEX: Titles(
        "sex sexe sexo sesso genero kon kjonn plec pol gndr",
        "gender geschlecht geslacht cinsiyet sukupuoli pohlavi kelamin 性別 性别 성별",
    ),
    Topic.EMAIL: Titles("mail correo courriel epost", "email メール 邮箱 이메일"),
    Topic.FAX: Titles("fax", "telefax"),
    Topic.MOBILE: Titles(
        "mob cell cel gsm handy movil portable msisdn whatsapp",
        "mobil cellphone celular cellul telemovel handyn 手机 携帯 휴대폰",
    ),
    Topic.PHONE: PHONE_TITLES,
    Topic.POSTCODE: Titles(
        "zip plz cp cap cep pc psc npa indeks",
        "postcode postal zipcode postleitzahl postnummer postnr postinumero pocztowy pincode eircode "
        "郵便 邮编 우편",
    ),
    Topic.HOUSE: Titles(
        "hnr hno civico",
        "housen streetnum streetno streetnr streetnbr buildingn hausn huisn husn numerocivico nrdomu",
    ),
    Topic.FLAT: Titles("apt flat suite piso", "apartment unitn addressline2 address2 addr2 addrln2 wohnung"),
    Topic.TOWN: Titles(
        "city town ort stadt ville citta comune plaats stad miasto gorod mesto sehir kota",
        "suburb locality village wohnort commune ciudad localidad poblacion municip cidade woonplaats "
        "postort miejscowosc kaupunki 市区町村 城市",
    ),
    Topic.DISTRICT: Titles("county ward kreis barrio bairro", "district borough neighbo parish landkreis"),
    Topic.STATE: Titles(
        "state uf estado canton kanton", "provin region bundesland prefect oblast 都道府県 省"
    ),
    Topic.COUNTRY: Titles("land pays pais paese kraj strana ctry cntry", "country 国家"),
    Topic.STREET: Titles(
        "rue calle via rua gata ulica str road",
        "street addr adres strasse anschrift direccion domicil indirizzo endereco morada straat ulits osoite "
        "alamat 住所 地址 주소",
    ),
    Topic.JOB: Titles(
        "job position beruf cargo poste beroep zawod dolzhnost",
        "jobtitle occupa profes ocupacion designation fonction funktion 職業 职业",
    ),
    Topic.EMPLOYER: Titles(
        "firm firma org dept employeur societe",
        "employer company organi institut department workplace arbeitgeber unternehmen abteilung entreprise "
        "empresa empleador azienda werkgever bedrijf affiliation 勤務先 会社 公司",
    ),
}
_OF_A_HOUSEHOLD = Titles("hh hhid family policy", "household haushalt familyid")
_OF_THE_ROW = Titles(
    """note notes memo remark remarks amount amt total price fee paid balance qty quantity batch source status
    stage tag tags order gift visit claim entry entered added imported loaded login seen row index unnamed seq
    file score statut monto importe valor betrag montant notas notiz notizen lote quelle""",
    """creat updat modif timestamp comment invoice receipt transaction payment donation purchase campaign
    encounter appointment admission admit discharge regist signup submit lastcontact lastactiv erstellt
    angelegt geandert erfass bemerk kommentar observac remarque opmerking примечан 備考 备注""",
)


def is_blank(title: str) -> bool:
    """Whether it says no more than V4 or "Column 7" does."""
    return all(
        len(word) < 3 or word in ("col", "column", "var", "field", "unnamed") for word in words_of(title)
    )


def meaning_of(field: Field) -> Meaning:
    return Meaning.titled(field.meaning) if field.meaning else read_title(field.name)


@lru_cache(maxsize=4096)
def read_title(title: str) -> Meaning:
    title = str(title)
    whose = next((whose for whose, titles in _OWNERS.items() if title in titles), Whose.OWN)
    topic = _WHOLE_TITLES.get(title.strip()) or _topic(title)
    if whose is Whose.WORK and topic in (Topic.EMPLOYER, Topic.JOB, Topic.TRAIT, Topic.UNKNOWN, Topic.ROW):
        whose = Whose.OWN
    return Meaning(topic, whose)


def _topic(title: str) -> Topic:
    words = words_of(title) - _IDLE
    if part := _name_part(title, words):
        return part
    if title in _TRAITS or (title in _MEASURES and title not in _OF_THE_ROW):
        return Topic.TRAIT
    topic = next((topic for topic, titles in _TOPICS.items() if title in titles), Topic.UNKNOWN)
    if is_of_birth(title, anyones=True):
        if title in _PLACES or topic.role is Topic.TOWN.role:
            return Topic.BIRTHPLACE
        return Topic.BIRTH_YEAR if birth_part(title) == "year" or "year" in words else Topic.BIRTH
    if birth_part(title) == "age" or words == {"age"}:
        return Topic.AGE
    if title in FOR_LIFE:
        return Topic.IDENTIFIER
    if topic:
        return topic
    if title in _OF_THE_ROW:
        return Topic.ROW
    if words & _NAME_WORDS or column_key(title).endswith("name"):
        return Topic.SOME_NAME
    if title in _NUMBERS or "mrn" in words:
        return Topic.HOUSEHOLD if title in _OF_A_HOUSEHOLD else Topic.ACCOUNT
    return Topic.UNKNOWN


def _name_part(title: str, words: frozenset[str]) -> Topic | None:
    is_named = bool(words & _NAME_WORDS)
    which = [part for part, own in _WHICH_PART.items() if words & own]
    whole = [part for part, titles in _PARTS.items() if title in titles]
    if whole or (is_named and which):
        if Topic.GIVEN in which and Topic.FAMILY in which:
            return Topic.FULL
        return next(part for part in _PARTS if part in whole + which)
    if len(which) == 1 and which[0] in (Topic.GIVEN, Topic.MIDDLE, Topic.FAMILY):
        rest = words - _WHICH_PART[which[0]] - {"initial", "init"}
        if all(word in _OWNERS[Whose.RELATIVE] for word in rest) and max(map(len, words)) > 2:
            return which[0]
    rest = frozenset(word.removesuffix("name") for word in words - _NAME_WORDS)
    if is_named or rest != words:
        others = rest - _IDLE
        if not others:
            return Topic.NAME if words_of(title) <= _NAME_WORDS else Topic.FULL
        if all(word in _OWNERS[Whose.RELATIVE] or word in ("next", "and", "or") for word in others):
            return Topic.FULL
    return None

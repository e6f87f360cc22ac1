"""The legal forms of organisations, as they are written once tidied. These lists are for new models."""

from fastid.fields.field import WordPairs


def _spellings(text: str) -> WordPairs:
    """Each line has a form, and then its other spellings and its usual translations."""
    lines = (line.strip().split(", ") for line in text.replace(",\n", ", ").strip().splitlines())
    return tuple((" ".join(spelling.split()), line[0]) for line in lines for spelling in line)


# These are nothing else, wherever they stand.
LEGAL_FORMS = _spellings("""
    ltd, limited, ltda, limitada, ltee, limitee, private limited, pvt, pte, pty, proprietary limited,
        limited sirketi, ltd sti, sdn bhd, sendirian berhad, youxian gongsi, you xian gong si
    llc, limited liability company, limited liability co, ooo, osoo, tov, tzov,
        obshchestvo s ogranichennoy otvetstvennostyu, obshchestvo s ogranichennoi otvetstvennostyu,
        obshchestvo s ogranichennoj otvetstvennostyu, obshchestvo s ogranichennoy otvetstvennostiu,
        tovaristvo z obmezhenoyu vidpovidalnistyu, tovarystvo z obmezhenoyu vidpovidalnistyu,
        with limited liability, wll, pllc
    inc, incorporated, incorporee
    corp, corporation, corporacion, korporatsiya
    co, company, cie, compagnie, cia, compania, companhia, kompaniya, and co, and company, y cia, et cie
    plc, public limited company
    llp, limited liability partnership
    lp, limited partnership
    jsc, joint stock company, joint stock co, aktsionernoe obshchestvo, aktsionernoye obshchestvo,
        aktsionerne tovaristvo, aktsionerne tovarystvo, ojsc, open joint stock company, oao,
        otkrytoe aktsionernoe obshchestvo, otkrytoye aktsionernoye obshchestvo, cjsc,
        closed joint stock company, zao, zakrytoe aktsionernoe obshchestvo, pjsc, public joint stock company,
        publichnoe aktsionernoe obshchestvo, private joint stock company, public joint stock, joint stock
    fgup, federal state unitary enterprise, federalnoe gosudarstvennoe unitarnoe predpriyatie
    gup, state unitary enterprise, gosudarstvennoe unitarnoe predpriyatie
    gmbh, gesellschaft mit beschrankter haftung, gesellschaft mit beschraenkter haftung, gesmbh, mbh, ggmbh
    sarl, societe a responsabilite limitee, eurl, sprl
    srl, societa a responsabilita limitata, sociedad de responsabilidad limitada, s de rl, s de rl de cv
    spzoo, sp z oo, sp zoo, spolka z ograniczona odpowiedzialnoscia
    sro, spol s ro, spol sro, spolecnost s rucenim omezenym
    fze, fzco, fzc, fz llc, free zone establishment, free zone company
    bhd, berhad
    bvba, besloten vennootschap met beperkte aansprakelijkheid
    kft, korlatolt felelossegu tarsasag
    eireli
""") + tuple(
    # Of these, only the long spellings are safe anywhere.
    (spelling, form)
    for spelling, form in _spellings("""
    ag, aktiengesellschaft
    kg, kommanditgesellschaft
    ev, eingetragener verein
    sa, societe anonyme, sociedad anonima, sociedade anonima, spolka akcyjna, sa de cv, sab de cv, sapi de cv,
        sociedad anonima de capital variable
    sas, societe par actions simplifiee, sociedad por acciones simplificada
    sl, sociedad limitada
    spa, societa per azioni
    bv, besloten vennootschap
    nv, naamloze vennootschap
    ab, aktiebolag, aktiebolaget
    as, aksjeselskap, aktieselskab, anonim sirketi, akciova spolecnost
    oy, osakeyhtio
    kk, kabushiki kaisha, kabushiki gaisha, kabushikikaisha
    pt, perseroan terbatas
    """)
    if spelling != form
)
# These are words or initials too, so they are legal forms only at the end of a name, or at its start.
FORMS_AT_THE_END = _spellings("""
    jsc, ao, pao, pjs
""") + tuple(
    (form, form)
    for form in """ag kg kgaa ohg ug ev eg se sa sas sasu snc sl slu sau sac spa bv nv vof cv ab as asa aps oy
    oyj kk lda doo ood eood zrt nyrt sia uab sal sae tbk pc lllp dmcc""".split()
)
FORMS_AT_THE_START = (("ao", "jsc"), ("pao", "jsc"), ("pt", "pt"), ("uab", "uab"), ("sia", "sia"))

# In Chinese, Japanese and Korean no space parts the form from the name.
FORMS_IN_OTHER_SCRIPTS = (
    *(("股份有限公司", "ltd"), ("有限责任公司", "ltd"), ("有限責任公司", "ltd"), ("有限公司", "ltd")),
    *(
        ("株式会社", "kabushiki kaisha"),
        ("(株)", "kabushiki kaisha"),
        ("有限会社", "ltd"),
        ("合同会社", "llc"),
    ),
    *(("주식회사", "corp"), ("(주)", "corp"), ("유한회사", "ltd"), ("公司", "co")),
    *(("ذات مسؤولية محدودة", "llc"), ("ذ.م.م", "llc"), ("شركة", "co"), ("شرکت", "co"), ('בע"מ', "ltd")),
)

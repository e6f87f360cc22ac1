"""Enough of the world's commonest names to tell apart columns of given names, family names and towns."""

from functools import cache

from fastid.fields.names.nicknames import nickname_families

_GIVEN = """
aaliyah aarav abdul abdullah abu adel aditya adriana agnieszka ahmad ahmed aiko aisha akira alberto alejandra
alejandro aleksandr aleksandra aleksandar aleksey alessandra alessandro alessia ali amina amir amit ana
anastasia anders andrea andreas andrei andrey andres andrzej angela anil anita anja anjali anke ann anna anne
antoine antonio antti arjun arturo ashley astrid ayse aylin beatriz bernd birgit bjorn brigitte bruno camila
camille carla carlos carmen carol catarina celine chiara chloe chinedu christa christian christine christophe
claudia cristina daiki daniela darya davide deepak denise diego dieter dimitrios dirk dmitriy dmitry dolores
donna eduardo ekaterina elena eleni elif elke emeka emilie emine emma emre enrique erik erika eva ewa fatima
fatma federico felipe femke fernanda fernando francesca francesco francisca francisco francois francoise franz
gabriela georgios gerhard giorgio giovanna giovanni gisela giulia giuseppe grzegorz guillaume gunter gustavo
hamza hana hans haruka haruto hassan heike heinz helga helmut hendrik hiroshi horst hugo hussein huseyin
ibrahim igor ines ingrid ioannis irina isabel isabelle ivan ivana jacques jakub jan jana javier jean jens
jesus jiri joao joaquin johan johanna johannes jonas jorg jorge jose josef juan juana juha julia julie julien
jurgen karen karin karl katarzyna katja kenji khalid kimberly klaus krzysztof kwame lars laura laurent layla
lea leila lena leon linda lisa luca lucia luigi luis luisa lukas lukasz luka lyudmila magdalena mahmoud
malgorzata manfred manoj manuel manuela marcin marco marcos marek maria mariam mariana marie marina mario
mariya marta martina maryam mateo mateusz mathieu matteo matthias mehmet mercedes michal michel michelle
miguel mikhail mikko milan mohamed mohammad mohammed monika monique muhammad murat mustafa nadia natalia
nataliya natalya nathalie neha ngozi nicolas nicole nikola nikolay nils noah noor olga oleg oliver olivier
omar pablo paola paolo patrice paula paulo pavel pawel pedro petr petra philippe pierre pieter pilar piotr
pooja priya rafael rahul raj rajesh ramesh raquel raul ravi renate ricardo roberto rodrigo rosa rui sabine
said sakura salvatore samir sandra sanjay sanne santiago sara sebastian sergei sergey sergio sharon silvia
simone sofia sophie stefan stefano stephane sunil sunita suresh susanne sven svetlana sylvie takashi tariq
tatiana tatyana teresa thierry thorsten tiago tomas tomasz ursula uwe valentina valerie vanessa vera veronique
vijay viktor vladimir werner willem wolfgang ximena yasmin yelena yoko youssef yuki yuliya yuriy yusuf yves
zainab zeynep zofia zoran
"""
_FAMILY = """
adams ali allen almeida alvarez andersen anderson andersson bailey baker bakker bauer becker bell bennett
bernard bianchi boer brooks brown campbell carter carvalho castillo castro celik chavez chen choi clark
collins colombo cook cooper costa cox cruz das davies davis demir diaz dubois dupont durand edwards esposito
evans fernandez ferrari ferreira fischer fisher flores foster garcia gomes gomez gonzalez gray green gupta
gutierrez hall hansen harris hernandez hill hoang hoffmann horvath howard huang hughes ito ivanov jackson
jansen jensen jimenez johansson johnson jones jong jung kang kato kaur kaya kelly khan kim king klein
kobayashi koch korhonen kovacs kowalski kumar larsen le lee lefebvre leroy lewis li lim lin liu long lopez
martin martinez mendoza meyer miller mitchell moore morales moreau moreno morgan morris muller murphy myers
nagy nakamura nelson neumann nguyen nielsen novak nowak okafor oliveira ortiz park parker patel pereira perez
peterson petit petrov pham phillips popescu powell price ramirez ramos reed reyes ricci richardson richter
rivera roberts robinson rodrigues rodriguez rogers romano romero ross rossi ruiz russo sahin sanchez sanders
santos sato schmidt schneider schulz scott shah sharma silva singh smit smith sousa souza stewart sullivan sun
suzuki takahashi tan tanaka taylor thompson torres tran turner vargas virtanen visser vries wagner walker wang
ward watanabe watson weber white williams wilson wong wood wright wu xu yamamoto yang yildiz yilmaz young
zhang zhao zhou zhu
"""
_FAMILY_ENDINGS = tuple(
    "son sen ez ov ova ev eva enko ski ska sky cki wicz vic vich mann berg stein nen escu oglu poulos akis "
    "yan shvili etti elli ucci sma stra".split()
)
_TOWNS = frozenset(
    """amsterdam barcelona beijing belfast berlin birmingham boston bristol cairo cardiff chicago
    delhi dublin edinburgh glasgow houston istanbul koln lagos leeds lisboa liverpool london lyon
    madrid marseille melbourne milano moskva mumbai munchen napoli paris roma rotterdam seattle
    shanghai sydney tokyo toronto warszawa wien york zurich""".split()
)
_TOWN_ENDINGS = tuple(
    "ville burg bury borough field ford port mouth chester ham ton pool city falls springs beach "
    "heights dorf hausen heim stadt abad pur grad".split()
)
_FAMILY_NAMES = frozenset(_FAMILY.split())


@cache
def _given_names() -> frozenset[str]:
    english = (name.decode() for formal, short in nickname_families().items() for name in (formal, *short))
    return frozenset(name for name in english if len(name) > 2).union(_GIVEN.split()) - _FAMILY_NAMES


def is_given_name(word: str) -> bool:
    """`word` is in lower case, without accents."""
    return word in _given_names()


def is_family_name(word: str) -> bool:
    return word in _FAMILY_NAMES or (
        len(word) > 4 and word.endswith(_FAMILY_ENDINGS) and not is_given_name(word)
    )


def is_town(name: str) -> bool:
    return name in _TOWNS or name.endswith(_TOWN_ENDINGS)

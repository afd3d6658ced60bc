"""The English words that the rules for names go by."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SMALL_WORDS = _words(
    "the a an of and or to in on at by for from with as is are was were be been being it its his her their "
    "this that these those he she they him them you your into during about around approximately roughly "
    "some within between circa c ca has had have which who also de la le van von der"
)
WEEKDAYS = _words("monday tuesday wednesday thursday friday saturday sunday")
# Only the pet names that do not start like the full name need to be listed.
PET_NAMES = {
    pet: names.split()
    for pets, names in {
        **{
            "bill billy": "william",
            "bob bobby": "robert",
            "jim jimmy": "james",
            "dick": "richard",
            "jack": "john",
        },
        **{"ted teddy eddie": "edward theodore", "tony": "anthony", "mike mick": "michael", "joe": "joseph"},
        **{"tom tommy": "thomas", "dave": "david", "steve": "stephen steven", "chuck charlie": "charles"},
        **{
            "liz betty": "elizabeth",
            "kate katie": "katherine catherine",
            "andy": "andrew",
            "nick": "nicholas",
        },
    }.items()
    for pet in pets.split()
}
QUESTION_WORDS = _words("what when where how many much long do does did can i my will would should")
NEGATIONS = _words("no not never without non")
TITLES = _words(
    "mr mrs ms miss dr sir dame lord lady king queen prince princess president general captain professor "
    "pope saint emperor senator governor judge justice admiral colonel reverend chancellor minister junior "
    "senior actor actress singer coach sister brother"
)
# A name means the same without these words, as "Pacific" does for "Pacific Ocean".
KINDS_OF_THING = _words(
    "river ocean sea lake mount mountain mountains island islands isle desert valley bay gulf strait canal "
    "city town county state province region district republic kingdom empire dynasty university college "
    "school stadium park street road bridge cathedral church castle palace museum company corporation inc "
    "ltd co group club fc team party language family system gland bone muscle award awards prize games "
    "airport theater hotel peninsula era period army navy"
)
# One of these words before a name makes it another name, as in "West Virginia".
MAKE_ANOTHER_NAME = _words(
    "north south east west new equatorial papua northern upper lower inner outer little"
)
ASKS_FOR_A_PERSON = re.compile(
    r"\b(?:who|whom|whose|wer|qui|quién)\b|\b(?:which|what|name (?:of )?the) (?:\S+ ){0,3}?"
    r"(?:\w{3,}(?:er|or|ist|ian|ess|ent)|man|woman|person|king|queen|poet|general|star|chef|ceo|author)\b",
    re.IGNORECASE,
)
# These nouns add little to the word before them, as in "volcanic activity".
VAGUE_NOUNS = _words(
    "activity activities area areas zone process processes method methods technique type types kind form "
    "factor factors agent agents phase stage structure material materials substance products device unit "
    "part side movement"
)

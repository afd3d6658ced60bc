"""Which language a text is in, and that language's words for numbers, scales, units and months.

The same letters mean other things elsewhere: `once` is 11 in Spanish, and `on` is 10 in Turkish.
"""

import json
import re
from collections.abc import Set
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import filterfalse
from pathlib import Path
from typing import Any

from ragpill.reading.characters import UNSPACED_CHARACTER, WORD, fold
from ragpill.reading.lazy import lazy_re
from ragpill.reading.scanning import non_ascii

# Languages that share the Latin script are told apart by their commonest words. The first wins a tie.
COMMON_WORDS = {
    "en": "the a an of and to in is it that for you are was with on as be this have has not at by or from "
    "we can will your there they he she which about but if per than were had its my i no",
    "de": "der die das und ist sie nicht ein eine mit von den dem im für auf zu es sind hat wir ich "
    "beträgt kostet haben innerhalb oder bei über wird werden ihre nach",
    "fr": "le la les des est et un une vous pour dans du que pas sur il elle sont avec au de ce nous "
    "avez votre par aux à y",
    "es": "el la los las es de y que en un una por con para se del al su tiene son hay está más usted cuesta",
    "pt": "o a os as é de e que em um uma para com não do da no na são tem você por foi custa há dos",
    "it": "il lo la gli le è di e che un una per con non del della sono ha hai nel si entro costa ci",
    "nl": "de het een en is van dat niet je u op te met voor zijn heeft hebt er binnen kost",
    "sv": "och är att det som en ett på för med har inte du av till den inom kostar",
    "da": "og er at det som en et på for med har ikke du af til den inden koster",
    "nb": "og er å det som en et på for med har ikke du av til den innen koster",
    "fi": "ja on ei se että oli ovat sinulla voit tai kun maksaa hinta noin",
    "pl": "i w jest się na nie z do że to od masz ma są wynosi kosztuje dla przez ciągu",
    "cs": "a je se na v že to s z do jsou máte má pro stojí není",
    "ro": "și este în de la cu pe nu un o sunt are pentru aveți costă",
    "hu": "a az és hogy nem van egy is vagy belül",
    "tr": "ve bir bu için ile da de var yok olarak içinde değil gün kadar olan",
    "id": "dan yang di ini itu dengan untuk adalah anda tidak dalam dari ada",
    "vi": "và là của có không trong bạn được cho này với",
}
_SCRIPTS = {
    "\u0400-\u04ff": ("ru", "uk"),
    "\u0370-\u03bb\u03bd-\u03ff": ("el",),  # without the μ of μg
    "\u0600-\u06ff": ("ar", "fa"),
    "\u0590-\u05ff": ("he",),
    "\u0900-\u097f": ("hi",),
    "\uac00-\ud7af": ("ko",),
    "\u3040-\u30ff\u3400-\u9fff": ("zh", "ja"),
    "\u0e00-\u0e7f": ("th",),
}
LANGUAGES = (*COMMON_WORDS, *(language for languages in _SCRIPTS.values() for language in languages))

_NOT_LATIN = lazy_re(f"[{''.join(_SCRIPTS)}]")
_LATIN_LETTERS_FOR_EACH_OTHER = 5
_COMMON = {language: frozenset(fold(words).split()) for language, words in COMMON_WORDS.items()}
_COMMON_IN_ANY = frozenset().union(*_COMMON.values())
_COMMON_OUTSIDE_ENGLISH = frozenset().union(*(words for name, words in _COMMON.items() if name != "en"))
_BLANKS_FOR_ASCII_SIGNS = bytes(byte if byte > 127 or chr(byte).isalpha() else 32 for byte in range(256))
# People write these words for scales and units, but CLDR does not list them.
_MORE_SCALES = {"lakh": 10**5, "lakhs": 10**5, "crore": 10**7, "crores": 10**7, "mn": 10**6, "mln": 10**6}
_MORE_UNITS = {
    "USD CAD AUD MXN": "$ dollar dollars dólar dólares dollari dolar "
    "долларов доллара доллар دولار 美元 ドル 달러",
    "MXN": "peso pesos",
    "EUR": "euro euros euron евро avro",
    "GBP pound": "pound pounds",
    "JPY CNY": "¥",
    "JPY": "yen 円",
    "CNY": "rmb yuan 元 块",
    "KRW": "won 원",
    "INR": "rs rupee rupees रुपये रुपए",
    "RUB": "руб рубль рубля рублей",
    "CHF": "franc francs franken",
    "TRY": "tl lira",
    "SEK NOK DKK": "kr kronor kroner",
    "BRL": "reais",
    "IDR": "rp rupiah",
    "SAR": "ريال",
    "cent": "cent cents ¢",
    "percent": "pct yüzde процентов процента بالمئة بالمائة",
    "percentage-point": "pp",
    "microgram": "mcg ug",
    "celsius fahrenheit": "° degree degrees grad degrés grados 度",
    "hour": "h hrs",
    "second": "s",
    "pound": "lbs",
}


@dataclass
class Lexicon:
    """The words of one text's languages. All are folded, with single spaces in an entry of several words."""

    language: str | None  # `None` where the text gives no sign of one
    decimal: str | None
    common_words: frozenset[str]
    numbers: dict[str, int] = field(default_factory=dict)
    scales: dict[str, int] = field(default_factory=dict)
    months: set[str] = field(default_factory=set)
    number_starts: set[str] = field(default_factory=set)  # the words with which a number may begin


@lru_cache(maxsize=64)
def words_in(text: str) -> Set[str]:
    """The distinct words of a text, as `WORD` finds them.

    That pattern is slow, so `split` does most of it.
    """
    blanked = text.encode(errors="replace").translate(_BLANKS_FOR_ASCII_SIGNS).decode()
    words = set(blanked.split())
    if not blanked.isascii() and (mixed := set(filterfalse(str.isalpha, words))):
        words -= mixed
        words.update(WORD.findall(" ".join(mixed)))
    return words


def lexicon_for(text: str) -> Lexicon:
    words = _COMMON_IN_ANY.intersection(words_in(fold(text[:2000])))
    latin = None
    if words:
        # English wins a tie, so it needs no vote if it has at least as many words as any other could have.
        is_english = len(words & _COMMON["en"]) >= len(words & _COMMON_OUTSIDE_ENGLISH)
        latin = "en" if is_english else max(_COMMON, key=lambda name: len(_COMMON[name] & words))
    others = _languages_by_script(text)
    is_mainly_other = others and not (latin and _is_nearly_all_latin(text))
    return _lexicon(others[0] if is_mainly_other else latin, latin, others)


def lexicon_of(language: str) -> Lexicon:
    if language in COMMON_WORDS:
        return _lexicon(language, language, ())
    return _lexicon(language, None, next(names for names in _SCRIPTS.values() if language in names))


def _is_nearly_all_latin(text: str) -> bool:
    """An English answer that quotes a Greek word is still English, and its 1,500 is not one and a half."""
    foreign = "".join(_NOT_LATIN.findall(non_ascii(text)))
    # A Chinese, Japanese or Korean character says as much as three letters do.
    weight = len(foreign) + 2 * len(UNSPACED_CHARACTER.findall(foreign))
    return weight * _LATIN_LETTERS_FOR_EACH_OTHER <= sum(map(str.isalpha, text)) - len(foreign)


def _languages_by_script(text: str) -> tuple[str, ...]:
    """A script counts if the text has two of its letters in a row, or one after a number."""
    if text.isascii() or not _NOT_LATIN.search(rare := non_ascii(text)):
        return ()
    return tuple(
        language
        for letters, languages in _SCRIPTS.items()
        if re.search(f"[{letters}]", rare) and re.search(f"[{letters}]{{2}}|\\d ?[{letters}]", text)
        for language in languages
    )


@cache
def _lexicon(main: str | None, latin: str | None, others: tuple[str, ...]) -> Lexicon:
    lexicon = Lexicon(
        main, main and _cldr()[main]["decimal"], _COMMON[latin or "en"], scales={**_MORE_SCALES}
    )
    sure = [*filter(None, [latin]), *others, *(["en"] if latin is None else [])]
    # A long word seldom means something else in another language, so those of all languages count. The text's
    # own languages come last, so that their meanings win.
    for language in (*reversed(COMMON_WORDS), *reversed(sure)):
        words, is_sure = _cldr()[language], language in sure
        if is_sure or latin != "en":
            lexicon.numbers |= {w: n for w, n in words["numbers"].items() if is_sure or len(w) >= 5}
            lexicon.scales |= {
                w: n for w, n in words["scales"].items() if is_sure or len(w) >= 3 or w == "bn"
            }
        else:
            lexicon.scales |= {w: n for w, n in words["scales"].items() if len(w) >= 6}
        lexicon.months |= {month for month in words["months"] if is_sure or len(month) >= 5}
    lexicon.number_starts = {words.partition(" ")[0] for words in (*lexicon.numbers, *lexicon.scales)}
    return lexicon


def may_be_a_scale(word: str) -> bool:
    """Whether any language has this word for a scale. If none has, the text's language need not be found."""
    return word in _scale_starts()


def may_be_a_number_word(word: str) -> bool:
    return word in _number_words()


@cache
def _number_words() -> set[str]:
    return {"hundred", *" ".join(number for words in _cldr().values() for number in words["numbers"]).split()}


def may_be_a_month(word: str) -> bool:
    return word in _months()


@cache
def _months() -> set[str]:
    return {month for words in _cldr().values() for month in words["months"]}


@cache
def _scale_starts() -> set[str]:
    return {scale.partition(" ")[0] for words in _cldr().values() for scale in words["scales"]} | {
        *_MORE_SCALES
    }


@cache
def units() -> dict[str, frozenset[str]]:
    """For each word or sign of any language, the units and currencies that it may stand for."""
    found: dict[str, set[str]] = {}
    for language, words in _cldr().items():
        for word, meanings in words["units"].items():
            if language == "en" or len(word) >= 3 or not word.isascii():
                found.setdefault(word, set()).update(meanings)
    for meanings, words in _MORE_UNITS.items():
        for word in fold(words).split():
            found.setdefault(word, set()).update(meanings.split())
    return {word: frozenset(meanings) for word, meanings in found.items()}


@cache
def _cldr() -> dict[str, Any]:
    table: dict[str, Any] = json.loads(Path(__file__).with_name("cldr.json").read_bytes())
    return table

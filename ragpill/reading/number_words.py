"""Numbers that are spelled out: `thirty-one`, `zweihundert`, `三十`."""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from decimal import Decimal
from itertools import compress

import regex

from ragpill.reading.characters import WORD, fold_word
from ragpill.reading.languages import Lexicon, words_in
from ragpill.reading.lazy import lazy_re, lazy_regex
from ragpill.reading.scanning import cached_by_word, matches_at, non_ascii

_WORD_GAP = lazy_re("[ ‑-]")
# The longest entry of a lexicon has five words.
_UP_TO_FIVE_WORDS = lazy_regex(rf"{WORD.pattern}(?:{_WORD_GAP.pattern}{WORD.pattern}){{0,4}}")
_WORD_BACKWARDS = lazy_regex(WORD.pattern, regex.REVERSE)
_JOINING = ("and", "und", "e", "y", "et", "en", "och", "og", "و")
_ENGLISH_DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_DENOMINATORS = {"half": 2, "third": 3, "fifth": 5, "tenth": 10}
_ENDING = lazy_re(
    rf"(?:[ -]and[ -]a[ -]half| point(?P<decimals>(?: (?:{'|'.join(_ENGLISH_DIGITS)})\b){{1,9}})"
    rf"|[ -](?P<part>{'|'.join(_DENOMINATORS)})s?(?!-)| (?P<dozen>dozen))\b",
    re.IGNORECASE | re.ASCII,
)
_WRITTEN_AS_ONE_WORD = lazy_re(
    "hundert|tausend|honderd|duizend|cento|mila|mille|hundra|tusen|sata|tuhat|száz|ezer"
)
_IN_COMPOUNDS = {
    "hundert": 100,
    "honderd": 100,
    "hundra": 100,
    "tausend": 1000,
    "duizend": 1000,
    "mila": 1000,
}

_DIGITS = dict(zip("〇零一二两兩三四五六七八九", (0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_MAGNITUDES = {
    "十": 10,
    "百": 100,
    "千": 1000,
    "万": 10**4,
    "萬": 10**4,
    "亿": 10**8,
    "億": 10**8,
    "兆": 10**12,
}
_MAGNITUDES |= {"백": 100, "천": 1000, "만": 10**4, "억": 10**8, "조": 10**12}
_HAN = "〇零一二两兩三四五六七八九十百千万萬亿億兆"
_ARABIC = r"\d{1,4}(?:,\d{3})?(?:\.\d{1,4})?"
# These are no magnitudes in 千克 (kilogram), 千米 (kilometre), 千瓦 (kilowatt) and 百分 (per cent).
_MAGNITUDE = rf"(?!千[克米瓦]|百分)[{''.join(_MAGNITUDES)}]"
_DIGITS_OR_MAGNITUDE = lazy_re(rf"{_ARABIC}|[{_HAN}{''.join(_MAGNITUDES)}]")
WITH_MAGNITUDES = lazy_re(
    rf"(?:{_ARABIC}(?: (?=[{_HAN}]))?(?:{_MAGNITUDE}){{1,3}}(?: (?=\d))?){{1,6}}(?:{_ARABIC})?"
)
_HAN_NUMERAL = lazy_re(f"[{_HAN}]")
_IN_HAN = lazy_re(
    rf"(?:(?!千[克米瓦]|百分)[{_HAN}]){{1,30}}(?:[点點][〇零一二三四五六七八九]{{1,9}}(?![十分]))?"
)
_KANA = lazy_re("[\u3040-\u30ff]")
_NEXT_LOWER = {"百": "十", "千": "百", "万": "千", "萬": "千"}
_LACKS_ITS_LAST_MAGNITUDE = lazy_re(r"(?<=.)([百千万萬])[一二三四五六七八九]\Z")
# A single character is a number only before a word that counts: 一般 means "usually", and 四川 is a province.
_COUNTER = lazy_re(
    r"[天日年月个個人次件元岁歲歳回本倍周週章季名位台张張枚条條项項度种種家つ块円]|小时|小時|時間|分钟|分鐘|[ヶかカ]月|公[里斤]"
)


def add_up(parts: Iterable[Decimal | int]) -> Decimal:
    """The value of a number's parts in the order in which they are said, such as 3, 100, 20, 1000, 5."""
    groups: list[Decimal] = []
    for part in parts:
        if part >= 10 and groups and groups[-1] < part and _is_a_power_of_ten(part):
            multiplied = Decimal(0)
            while groups and groups[-1] < part:
                multiplied += groups.pop()
            groups.append((multiplied or Decimal(1)) * part)
        else:
            groups.append(Decimal(part))
    return sum(groups, Decimal(0))


def _is_a_power_of_ten(value: Decimal | int) -> bool:
    return isinstance(value, int) and str(value).rstrip("0") == "1"


def value_with_magnitudes(text: str) -> Decimal:
    """The value of a number such as `三十五`, `二〇二四`, `3.5万` or `3만 5000`."""
    whole, *fraction = re.split("[点點]", text)
    tokens = _DIGITS_OR_MAGNITUDE.findall(whole)
    if all(token in _DIGITS for token in tokens):
        value = Decimal("".join(str(_DIGITS[token]) for token in tokens))
    else:
        parts = (
            _MAGNITUDES.get(t) or Decimal(_DIGITS[t] if t in _DIGITS else t.replace(",", "")) for t in tokens
        )
        value = add_up(part for part in parts if part)
    return (
        value + Decimal("0." + "".join(str(_DIGITS[digit]) for digit in "".join(fraction)) + "0").normalize()
    )


def han_numbers(text: str) -> Iterator[tuple[int, int, Decimal]]:
    if not _HAN_NUMERAL.search(non_ascii(text)):
        return
    is_chinese = not _KANA.search(text)
    for match in matches_at(_HAN_NUMERAL, _IN_HAN, text):
        is_counted = _COUNTER.match(text, match.end()) or text.endswith("分之", 0, match.start())
        if (is_counted or len(match[0]) > 1 or len(text) <= 2) and match[0] not in ("万一", "千万", "一一"):
            # In Chinese, 一千五 is short for 一千五百.
            short = _LACKS_ITS_LAST_MAGNITUDE.search(match[0]) if is_chinese else None
            yield (
                match.start(),
                match.end(),
                value_with_magnitudes(match[0] + (_NEXT_LOWER[short[1]] if short else "")),
            )


def spelled_numbers(text: str, lexicon: Lexicon) -> Iterator[tuple[int, int, Decimal]]:
    """The start, end and value of each number that is spelled out in words."""
    done = 0
    for start in _possible_starts(text, lexicon):
        parts, end = _parts_from(start, text, lexicon) if start >= done else ([], start)
        if not parts:
            continue
        article = _word_before(start, text, "a")
        if len(parts) > 1 or parts[0] <= 1000 or article is not None or lexicon.language != "en":
            value = add_up(parts)
            if article is not None and (half := _word_before(article, text, "half")) is not None:
                start, value = half, value / 2
            value, end = _with_its_ending(value, text, end, lexicon)
            yield start, end, value
        done = end


def _possible_starts(text: str, lexicon: Lexicon) -> list[int]:
    """The positions of the words with which a number may begin, in order."""
    words = words_in(text)
    first_words = set(compress(words, map(lexicon.number_starts.__contains__, map(fold_word, words))))
    if lexicon.language != "en" and _WRITTEN_AS_ONE_WORD.search(" ".join(map(fold_word, words))):
        first_words |= {word for word in words if _parts_of_entry(fold_word(word), lexicon)}
    starts = []
    for word in first_words:
        at = -1
        while (at := text.find(word, at + 1)) >= 0:
            beside = text[at - 1 : at] + text[at + len(word) : at + len(word) + 1]
            if not _has_a_letter(beside):
                starts.append(at)
    return sorted(starts)


@cached_by_word
def _has_a_letter(characters: str) -> bool:
    return bool(WORD.search(characters))


def _word_before(at: int, text: str, wanted: str) -> int | None:
    """Where the last word before this position starts, if it is the wanted one."""
    word = _WORD_BACKWARDS.search(text, 0, at)
    return word.start() if word and fold_word(word[0]) == wanted else None


def _with_its_ending(value: Decimal, text: str, end: int, lexicon: Lexicon) -> tuple[Decimal, int]:
    """The value and end of a number that goes on, as "two and a half" and "zero point five" do."""
    ending = _ENDING.match(text, end)
    if not ending:
        return value, end
    if ending["decimals"]:
        value += Decimal(
            "0." + "".join(str(_ENGLISH_DIGITS.index(d)) for d in ending["decimals"].lower().split())
        )
    elif ending["part"]:
        value /= _DENOMINATORS[ending["part"].lower()]
    else:
        value = value * 12 if ending["dozen"] else value + Decimal("0.5")
    word = WORD.match(text, ending.end() + 1) if text.startswith(" ", ending.end()) else None
    scale = lexicon.scales.get(fold_word(word[0])) if word else None
    return (value * scale, word.end()) if word and scale else (value, ending.end())


def _parts_from(start: int, text: str, lexicon: Lexicon) -> tuple[list[int], int]:
    """The parts of the number that starts at this position, and where it ends."""
    parts: list[int] = []
    at = end = start
    while len(parts) < 20 and (ahead := _UP_TO_FIVE_WORDS.match(text, at)):
        written = _WORD_GAP.split(ahead[0])
        words = list(map(fold_word, written))
        if parts and parts[-1] >= 100 and at == end + 1 and words[0] in _JOINING:
            at += len(written[0])
        else:
            count, values = _longest_number_in(words, lexicon)
            if not values or (parts and parts[-1] < 100 and values[0] < 100):  # "five six" is two numbers
                break
            at = end = at + len(" ".join(written[:count]))
            parts += values
        if not _WORD_GAP.match(text, at):
            break
        at += 1
    return parts, end


def _longest_number_in(words: list[str], lexicon: Lexicon) -> tuple[int, list[int]]:
    """How many of the first words make up one entry of the lexicon, and its parts."""
    for count in range(len(words), 0, -1):
        if values := _parts_of_entry(" ".join(words[:count]), lexicon):
            return count, values
    return 0, []


def _parts_of_entry(words: str, lexicon: Lexicon) -> list[int]:
    if words in lexicon.numbers:
        value = lexicon.numbers[words]
        return [value // 100, 100] if " " in words and 100 < value < 1000 else [value]
    if len(words) > 3 and words in lexicon.scales:
        return [lexicon.scales[words]]
    if words == "hundred":
        return [100]
    if " " in words or len(words) > 60 or not _WRITTEN_AS_ONE_WORD.search(words):
        return []
    values, known = [], ChainMap(_IN_COMPOUNDS, lexicon.numbers)
    while words:  # a compound such as "dreihundertzwanzig"
        start = next((words[:end] for end in range(len(words), 1, -1) if words[:end] in known), None)
        if start is None:
            return []
        values.append(known[start])
        words = words.removeprefix(start)
    return values

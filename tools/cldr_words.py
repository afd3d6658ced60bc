"""Writes ragpill/reading/cldr.json: the words for numbers, scales, units and months in each language.

They come from the Unicode CLDR, through Babel and unicode-rbnf. Reading those takes seconds, which no run
should pay. Run this with `make docs` after changing it; a test fails if the file is out of date.
"""

import json
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

from babel import Locale
from babel.numbers import get_currency_name, get_currency_symbol, get_decimal_symbol
from unicode_rbnf import RbnfEngine

from ragpill.reading.characters import fold
from ragpill.reading.languages import LANGUAGES

TARGET = Path(__file__).parent.parent / "ragpill/reading/cldr.json"
REGIONS = {"en": ["en_GB", "en_IN"], "zh": ["zh_Hant"], "pt": ["pt_PT"], "es": ["es_MX"]}
UNITS = {
    "concentr": "percent permille",
    "duration": "year month week day hour minute second millisecond",
    "length": "kilometer meter centimeter millimeter mile foot inch",
    "mass": "tonne kilogram gram milligram microgram pound ounce",
    "volume": "liter milliliter gallon",
    "area": "square-meter square-kilometer square-foot hectare",
    "speed": "kilometer-per-hour mile-per-hour meter-per-second",
    "temperature": "celsius fahrenheit",
    "digital": "terabyte gigabyte megabyte kilobyte",
    "power": "watt kilowatt",
    "energy": "kilowatt-hour kilocalorie",
    "electric": "volt ampere",
    "frequency": "hertz megahertz gigahertz",
}
CURRENCIES = (
    "USD EUR GBP JPY CNY INR CHF CAD AUD MXN BRL RUB KRW TRY PLN SEK NOK DKK CZK UAH ILS SAR AED THB IDR VND"
)


def word(text):
    """Puts a word in the form in which answers are searched: folded, and without a closing full stop."""
    text = "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return fold(text).strip(" .")


def number_words(language):
    if language in ("zh", "ja", "th"):  # these have no spaces, and their numerals are read by character
        return {}
    engine, found = RbnfEngine.for_language("no" if language == "nb" else language), {}
    for value in (*range(100), *range(100, 1001, 100)):
        for ruleset, text in sorted(engine.format_number(value).text_by_ruleset.items()):
            if "year" not in ruleset and "ordinal" not in ruleset and "financial" not in ruleset:
                found.setdefault(word(text).replace("-", " "), value)
    return {text: value for text, value in found.items() if text and not re.search(r"\d", text)}


def scale_words(locales):
    found = {}
    for locale in locales:
        for length in ("long", "short"):
            for patterns in locale.compact_decimal_formats[length].values():
                for size, pattern in patterns.items():
                    match = re.fullmatch(
                        r"(0+)\s*(\D+)", word(pattern.pattern.split(";")[0].replace("'", ""))
                    )
                    if match and (len(match[2]) > 1 or not match[2].isascii()):
                        found.setdefault(match[2], int(size) // 10 ** (len(match[1]) - 1))
    # "mm" nearly always means millimetres.
    return {text: size for text, size in found.items() if text != "mm"}


def unit_words(locales):
    found = defaultdict(set)
    for locale in locales:
        for unit in (f"{kind}-{name}" for kind, names in UNITS.items() for name in names.split()):
            for length in ("long", "short"):
                for pattern in locale._data["unit_patterns"].get(unit, {}).get(length, {}).values():
                    if isinstance(pattern, str) and "{0}" in pattern:
                        found[word(pattern.partition("{0}")[2])].add(unit.partition("-")[2])
        for code in CURRENCIES.split():
            found[word(get_currency_symbol(code, locale))].add(code)
            found[code.lower()].add(code)
            for count in (1, 2, 5, 100):
                found[word(get_currency_name(code, count, locale))].add(code)
    return {text: sorted(units) for text, units in found.items() if text}


def month_words(locales):
    months = (
        locale.months[use][width]
        for locale in locales
        for use in ("format", "stand-alone")
        for width in ("wide", "abbreviated")
    )
    return sorted({word(name) for names in months for name in names.values() if not re.search(r"\d", name)})


def table():
    languages = {}
    for language in LANGUAGES:
        locales = [Locale.parse(name) for name in (language, *REGIONS.get(language, ()))]
        languages[language] = {
            "decimal": get_decimal_symbol(locales[0]),
            "numbers": number_words(language),
            "scales": scale_words(locales),
            "units": unit_words(locales),
            "months": month_words(locales),
        }
    lines = (
        f"{json.dumps(name)}:{json.dumps(data, ensure_ascii=False, sort_keys=True, separators=(',', ':'))}"
        for name, data in languages.items()
    )
    return "{\n" + ",\n".join(lines) + "\n}\n"


if __name__ == "__main__":
    TARGET.write_text(table(), encoding="utf-8")

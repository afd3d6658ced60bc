"""An answer as a person reads it. It is read once, and every check looks at that one reading."""

from functools import cached_property, lru_cache

from ragpill.reading.characters import clean, folded_view
from ragpill.reading.citations import Citation, citations_in
from ragpill.reading.escapes import without_json_escapes, without_latex
from ragpill.reading.languages import Lexicon, lexicon_for
from ragpill.reading.markup import Rendered, may_hold_markup, render
from ragpill.reading.quantities import Quantity, quantities_in_digits, quantities_in_words
from ragpill.reading.striking import blanked, may_be_struck, struck_in
from ragpill.reading.views import Span, View


class Reading:
    """Each view is made when it is first needed, and knows where its characters stood in `written`."""

    def __init__(self, text: str) -> None:
        self.written = View(text)
        # Text without markup or special characters is shown as it was written, which saves most of the work.
        self.is_plain = (
            text.isascii() and text.count("$") < 2 and "{" not in text and not may_hold_markup(text)
        )
        if self.is_plain:
            self.shown = self.written

    @cached_property
    def rendered(self) -> Rendered:
        return render(without_latex(without_json_escapes(self.written)))

    @cached_property
    def shown(self) -> View:
        """What a reader sees: no markup, and one form for each character. Case and lines are kept."""
        return clean(self.rendered.view)

    @cached_property
    def folded(self) -> View:
        """The `shown` text without case, and with one kind of quote mark and single spaces."""
        return folded_view(self.shown)

    @cached_property
    def lexicon(self) -> Lexicon:
        """The words for numbers and units in the text's language."""
        return lexicon_for(self.shown.text)

    @cached_property
    def citations(self) -> list[Citation]:
        """The numbered citations. Their positions, like those of the numbers below, are in `shown`."""
        return list(citations_in(self.shown.text))

    @cached_property
    def numbers_in_digits(self) -> list[Quantity]:
        """Every number in digits, even in a date or a name. `stated_quantities` leaves those out."""
        return list(quantities_in_digits(self.shown.text, lambda: self.lexicon))

    @cached_property
    def numbers_in_words(self) -> list[Quantity]:
        return list(quantities_in_words(self.shown.text, self.lexicon))

    @cached_property
    def _struck(self) -> list[tuple[Span, Span]]:
        if self.is_plain or not may_be_struck(self.written.text):
            return []
        code = [self.rendered.source.span_in(None, *span) for span in self.rendered.code]
        return list(struck_in(self.written.text, code))

    @property
    def standing(self) -> "Reading":
        """The text without what is struck out. Positions in `written` stay the same."""
        return self._without_struck if self._struck else self

    @cached_property
    def _without_struck(self) -> "Reading":
        return Reading(blanked(self.written.text, (whole for whole, _ in self._struck)))

    @cached_property
    def restored(self) -> "Reading | None":
        """The text as it was before anything was struck out, or `None` if nothing is."""
        marks = [
            mark
            for (start, end), (inner_start, inner_end) in self._struck
            for mark in ((start, inner_start), (inner_end, end))
        ]
        return Reading(blanked(self.written.text, marks)) if marks else None

    def part(self, text: str) -> "Reading":
        """A reading of a piece of this text, which is taken to be in the same language."""
        part = Reading(text)
        part.lexicon = self.lexicon
        return part


# Several checks read the same source, and many answers retrieve it, so its reading is kept.
reading_of_source = lru_cache(maxsize=256)(Reading)
# A question and its references are matched against the answer, and then against each source.
reading_of_cell = lru_cache(maxsize=64)(Reading)

"""Grouping the spans that record one call."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from ragpill.running.capture import timeline
from ragpill.running.capture.timeline import Timeline, overlap, tracer_of
from ragpill.running.capture.vocabulary import TRACER


def span(number, start, length, tracer, parent=None, name="call"):
    return SimpleNamespace(
        span_id=str(number),
        parent_id=None if parent is None else str(parent),
        name=name,
        start_ns=start,
        end_ns=start + length,
        attributes={TRACER: tracer},
    )


def same_name(one, other):
    return one.name == other.name


@st.composite
def timelines(draw):
    spans = []
    for number, start in enumerate(sorted(draw(st.lists(st.integers(0, 12), max_size=12)))):
        parent = draw(st.sampled_from([None, *range(number)]))
        tracer, name = draw(st.sampled_from("abc")), draw(st.sampled_from("xy"))
        spans.append(span(number, start, draw(st.integers(0, 8)), tracer, parent, name))
    return Timeline(spans)


@given(timelines())
def test_a_span_joins_the_latest_group_that_it_fits(line):
    def fits(new, group):
        return all(
            overlap(old, new)
            and same_name(old, new)
            and (old in line.ancestors(new) or tracer_of(old) != tracer_of(new))
            for old in group
        )

    groups = []
    for new in line.spans:
        if fitting := [group for group in groups if fits(new, group)]:
            fitting[-1].append(new)
        else:
            groups.append([new])
    assert line.by_call(line.spans, same_name) == groups


def test_a_span_is_not_compared_with_calls_that_have_ended(monkeypatch):
    compared = []
    monkeypatch.setattr(timeline, "overlap", lambda *pair: compared.append(pair) or overlap(*pair))
    spans = [span(f"{tracer}{n}", 10 * n, 5, tracer) for n in range(500) for tracer in "ab"]
    Timeline(spans).by_call(spans, same_name)
    assert len(compared) <= len(spans)

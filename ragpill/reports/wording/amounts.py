"""Writes counts, dates, durations, money and p-values for people to read."""

import datetime
import math


def p_text(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def date_text(timestamp: float) -> str:
    return datetime.datetime.fromtimestamp(timestamp).strftime("%Y-%m-%d %H:%M")


def time_text(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.{1 if seconds < 0.01 else 0}f} ms"


def dollars(amount: float | None) -> str:
    """Writes an amount with enough digits that a small cost never reads as $0.00."""
    if amount is None:
        return "unknown"
    return f"${amount:,.{max(2, 2 - math.floor(math.log10(amount))) if 0 < amount < 1 else 2}f}"

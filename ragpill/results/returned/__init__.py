"""Takes apart what a task returned. Frameworks' objects are known by their shape, with no import."""

from ragpill.results.returned.parts import Parts
from ragpill.results.returned.unpacking import Paths, unpack

__all__ = ["Parts", "Paths", "unpack"]

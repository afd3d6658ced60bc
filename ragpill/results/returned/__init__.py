"""Takes apart what a task returned. Frameworks' objects are recognised by shape, without imports."""

from ragpill.results.returned.parts import Parts
from ragpill.results.returned.unpacking import Paths, unpack

__all__ = ["Parts", "Paths", "unpack"]

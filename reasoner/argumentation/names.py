"""The mapping between the names of a framework's arguments and their numbers, from 0."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar, overload

from norms_dsl.caching import cached_property

A = TypeVar("A", bound=Hashable)


class Names(Sequence[A]):
    """A sequence of distinct names. An argument's number is the index of its name."""

    def __init__(self, names: Sequence[A]) -> None:
        self._names = names

    def __len__(self) -> int:
        return len(self._names)

    @overload
    def __getitem__(self, index: int) -> A: ...

    @overload
    def __getitem__(self, index: slice) -> list[A]: ...

    def __getitem__(self, index: int | slice) -> A | list[A]:
        numbers = range(len(self))
        if isinstance(index, slice):
            return self.of(numbers[index])
        return self.of([numbers[index]])[0]

    def __contains__(self, name: object) -> bool:
        return self.find(name) is not None

    def __iter__(self) -> Iterator[A]:
        return iter(self.of(range(len(self))))

    def find(self, name: object) -> int | None:
        """Return the number of the argument with this name, or None if there is none."""
        return self.numbers.get(name)

    def find_all(self, names: Iterable[object]) -> list[int | None]:
        """Return what `find` gives for each of the names."""
        return list(map(self.numbers.get, names))

    def of(self, numbers: Iterable[int]) -> list[A]:
        """Return the names of the arguments with these numbers."""
        return list(map(self._names.__getitem__, numbers))

    @cached_property
    def numbers(self) -> dict[object, int]:
        """The number for each name. It is built on first use, since many tasks never need it."""
        return dict(zip(self, range(len(self)), strict=True))


class Numerals(Names[str]):
    """The names "1" to `str(size)` of an ICCMA 2023 file, computed on demand and not stored."""

    def __init__(self, size: int) -> None:
        self._size = size

    def __len__(self) -> int:
        return self._size

    def find(self, name: object) -> int | None:
        """Return the numeral's value less 1, or None if it is not one of the names."""
        if not (isinstance(name, str) and name.isascii() and name.isdigit()):
            return None
        if len(name) >= 10 or name[0] == "0" or int(name) > self._size:
            return None
        return int(name) - 1

    def find_all(self, names: Iterable[object]) -> list[int | None]:
        """Return what `find` gives for each of the names."""
        return list(map(self.find, names))

    def of(self, numbers: Iterable[int]) -> list[str]:
        """Return the names of the arguments with these numbers."""
        return [str(number + 1) for number in numbers]

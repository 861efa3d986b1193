"""The names of a framework's arguments, by number and back. Nothing is listed until it is
needed.
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from norms_dsl.caching import cached_property

A = TypeVar("A", bound=Hashable)


class Names(Sequence[A], Generic[A]):
    """Distinct names."""

    def __init__(self, names: Sequence[Any]) -> None:
        self._names = names

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, number: Any) -> Any:
        return self._names[number]

    def __contains__(self, name: object) -> bool:
        return self.find(name) is not None

    def __iter__(self) -> Any:
        return iter(self.of(range(len(self))))

    def find(self, name: Any) -> int | None:
        return self.numbers.get(name)

    def find_all(self, names: Iterable[Any]) -> list[int | None]:
        return list(map(self.numbers.get, names))

    def of(self, numbers: Iterable[int]) -> list[A]:
        return list(map(self._names.__getitem__, numbers))

    @cached_property
    def numbers(self) -> dict[Any, int]:
        return dict(zip(self, range(len(self)), strict=True))


class Numerals(Names[str]):
    """The texts from `1` to `size`."""

    def __init__(self, size: int) -> None:
        super().__init__(range(1, size + 1))

    def __getitem__(self, number: Any) -> Any:
        return str(self._names[number])

    def find(self, name: Any) -> int | None:
        is_numeral = isinstance(name, str) and name.isascii() and name.isdigit() and len(name) < 10
        return int(name) - 1 if is_numeral and name[0] != "0" and int(name) <= len(self) else None

    def find_all(self, names: Iterable[Any]) -> list[int | None]:
        return list(map(self.find, names))

    def of(self, numbers: Iterable[int]) -> list[str]:
        return [str(number + 1) for number in numbers]

"""Output files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from norms_dsl.diagnostics import NormError, reason

StrPath = str | os.PathLike[str]


@contextmanager
def whole_file(path: StrPath) -> Iterator[Path]:
    """A draft to write to, which replaces `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{os.urandom(6).hex()}.partial{target.suffix}"
    try:
        if target.exists() and not target.is_file():
            raise NormError(f"cannot write `{path}`: it is not a file")
        draft.touch()
        if target.exists():
            draft.chmod(target.stat().st_mode | 0o200)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise NormError(f"cannot write `{path}`: {reason(error)}") from None
    finally:
        with suppress(OSError):
            draft.unlink()

"""Unpacks gzip and zip files, known by their first bytes, within the stated limits."""

import gzip
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from tastemap import limits
from tastemap.errors import InputError
from tastemap.files.workspace import Workspace, blaming

BLOCK_BYTES = 2**20
HARMLESS_BYTES = 16 * 2**20  # let through however well it packs
WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
NOTES = ("readme", "license", "licence", "thumbs.db", "desktop.ini", ".", "~$")


class Unpacked(NamedTuple):
    name: str
    path: Path
    workbook: bool = False


def is_data(member: PurePosixPath) -> bool:
    return "__MACOSX" not in member.parts and not member.name.lower().startswith(NOTES)


def unpack(
    path: Path, workspace: Workspace, wanted: Callable[[PurePosixPath], bool] = is_data
) -> list[Unpacked]:
    """The plain files that `path` stands for: itself, or what it holds."""
    name = str(path)
    with blaming(name):
        if not path.is_file():  # a pipe can be read only once
            with path.open("rb") as pipe, (path := workspace.new_path()).open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
        try:
            return list(_Unpacker(workspace, path.stat().st_size, wanted).files(name, path))
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError) as error:
            raise InputError(f"the archive is damaged or cut short ({error})") from error
        except NotImplementedError as error:
            raise InputError(f"the archive cannot be unpacked ({error}); unpack it") from error


class _Unpacker:
    def __init__(
        self, workspace: Workspace, packed_bytes: int, wanted: Callable[[PurePosixPath], bool]
    ) -> None:
        self.workspace = workspace
        self.wanted = wanted
        by_ratio = max(HARMLESS_BYTES, packed_bytes * limits.UNPACKED_RATIO)
        self.room = min(limits.UNPACKED_BYTES, by_ratio)

    def files(self, name: str, path: Path, depth: int = 0) -> Iterator[Unpacked]:
        with path.open("rb") as file:
            magic = file.read(4)
        if not magic.startswith((b"\x1f\x8b", b"PK\3\4", b"PK\5\6")):
            yield Unpacked(name, path, workbook=magic == b"\xd0\xcf\x11\xe0")
        elif depth >= limits.ARCHIVE_NESTING:
            raise InputError(
                f"archives are nested more than {limits.ARCHIVE_NESTING} deep; unpack it"
            )
        elif magic.startswith(b"PK"):
            yield from self._members(name, path, depth)
        else:
            with gzip.GzipFile(path) as packed:
                yield from self.files(name, self._copy(packed), depth + 1)  # type: ignore[arg-type]

    def _members(self, name: str, path: Path, depth: int) -> Iterator[Unpacked]:
        with zipfile.ZipFile(path) as archive:
            if WORKBOOK_PARTS.intersection(archive.namelist()):
                self._check_room(sum(part.file_size for part in archive.infolist()))
                yield Unpacked(name, path, workbook=True)
                return
            members = [
                member
                for member in sorted(archive.infolist(), key=lambda member: member.filename)
                if not member.is_dir() and self.wanted(PurePosixPath(member.filename))
            ]
            if not 0 < len(members) <= limits.ARCHIVE_MEMBERS:
                raise InputError(
                    f"the archive holds {len(members):,} data files; "
                    f"expected 1 to {limits.ARCHIVE_MEMBERS:,}"
                )
            self._check_room(sum(member.file_size for member in members))
            for member in members:
                if member.flag_bits & 1:
                    raise InputError("the archive needs a password; unpack it first")
                with archive.open(member) as packed:
                    yield from self.files(
                        f"{name}/{member.filename}", self._copy(packed), depth + 1
                    )

    def _copy(self, packed: IO[bytes]) -> Path:
        path = self.workspace.new_path()
        with path.open("wb") as plain:
            while block := packed.read(BLOCK_BYTES):
                self._check_room(len(block))
                self.room -= plain.write(block)
        return path

    def _check_room(self, size: int) -> None:
        if size > self.room:
            raise InputError(
                f"the archive unpacks to more than {limits.UNPACKED_RATIO} times its size or "
                f"{limits.UNPACKED_BYTES / 2**30:g} GiB, the limit; unpack it first if you trust it"
            )

"""Which files of a results folder are flowopt's, and how one run's give way to the next one's.

A run begins by moving the files of the run before it into ``earlier_run``. So however it ends, the
folder shows no results but its own, and the earlier ones stay whole until there are new ones.
Partial results never take the place of complete ones. In a folder that the user did not choose,
the results of another input are not replaced at all, but go to ``other_inputs``.
A manifest lists the files that a run wrote. All others are the user's, and are never touched.
"""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .._utils.files import atomic_write, copy_permissions, explaining, refuse_overwriting
from .._utils.locks import only_writer, sqlite_files
from ..errors import InputError

RESULTS, TRIALS, FACTS, REPORT = "results.csv", "trials.csv", "run.json", "report.html"
CONFUSION, STATE, EARLIER = "confusion_counts.csv", "state", "earlier_run"
PREDICTIONS, COMPARISON, PERMUTATIONS = "predictions.csv", "comparison.csv", "permutations.csv"
BY_SUBJECT, BY_DATASET = "scores_by_subject.csv", "scores_by_dataset.csv"
IMPORTANCE, LEARNING_CURVE = "importance.csv", "learning_curve.csv"
_JOURNAL, _LOCK, _MANIFEST, _DRAFT = "journal.sqlite", ".lock", ".manifest", ".flowopt_draft"
#: An empty file that marks the results of a run in which some settings failed.
PARTIAL = ".partial"
#: The file that says which input the results are of, and the folder for those of other inputs.
_INPUT, _OTHER_INPUTS = ".input", "other_inputs"
#: What every finished run leaves.
_USUAL = (RESULTS, TRIALS, FACTS, REPORT)
#: Columns by which a run's tables are known without a manifest, as after ``cp results/* copy``.
_OWN_COLUMNS = {
    TRIALS: b",__Key_Run__,__Key_Fold__,search,",
    PREDICTIONS: b",__Key_Run__,__Key_Fold__,row,",
    COMPARISON: b"mean,difference,low,high,p_value",
    PERMUTATIONS: b",metric,permutation,score,p_value",
    IMPORTANCE: b",metric,feature,importance,std",
    LEARNING_CURVE: b",metric,n_train,held_out,training",
}
#: Where the first release, which kept no manifest, put what nodes had learnt.
_UNLISTED_STATE = f"{STATE}/[0-9]*_*/run[0-9]*/[0-9]*_*/**/*_sp[0-9]*.json"


class ResultsFolder:
    """The folder to which one run writes."""

    def __init__(self, path: Path) -> None:
        # Before the folder exists, a path such as "new/../out" leads nowhere.
        self.path = Path(os.path.realpath(path)) if ".." in path.parts else path
        self.journal, self.earlier = self.path / _JOURNAL, self.path / EARLIER
        self.input_name = ""

    @contextmanager
    def taken_over(self, further: Iterable[str] = (), input_name: str = "") -> Iterator[list[Path]]:
        """Lock the folder, and set the results that it holds aside.

        ``further`` names what the run will write beside the usual files, so that a user's file of
        such a name stops it now rather than when the work is done. With an ``input_name``, the
        results of other inputs are kept for good, in the folders that the block is given.
        """
        self.input_name = input_name
        names = [*_USUAL, *further]
        written = [self.path / name for name in (*names, CONFUSION, _LOCK, _MANIFEST)]
        replaced = [*_own_files(self.path), *_own_files(self.earlier)]
        refuse_overwriting([*written, *replaced, *sqlite_files(self.journal)], "--output")
        with explaining("write", self.path):
            self.path.mkdir(parents=True, exist_ok=True)
        with only_writer(self.path / _LOCK):
            _refuse_foreign(self.path, names)
            with explaining("write", self.path):
                kept = [*self._keep_other_inputs()] if input_name else []
                self._set_aside()
            yield kept

    def _keep_other_inputs(self) -> Iterator[Path]:
        for source in (self.earlier, self.path):
            names = [file.relative_to(source).as_posix() for file in _own_files(source)]
            stored = (source / _INPUT).read_text("utf-8", "replace") if _INPUT in names else ""
            name = stored if re.fullmatch(r"[\w-]+", stored) else "unknown"
            if RESULTS in names and PARTIAL not in names and name != self.input_name:
                target = self.path / _OTHER_INPUTS / name
                refuse_overwriting(older := _own_files(target), "--output")
                _refuse_foreign(target, names)
                self._delete(older)
                target.mkdir(parents=True, exist_ok=True)
                copy_permissions(self.path, target)
                _write_manifest(target, names)
                _move(names, source, target, like=source)
                yield target

    def _set_aside(self) -> None:
        files = _own_files(self.path)
        has_complete = self.has_earlier() and not (self.earlier / PARTIAL).exists()
        if has_complete and self.path / PARTIAL in files:
            self._delete(files)  # the journal still has their fits
        elif names := [file.relative_to(self.path).as_posix() for file in files]:
            _refuse_foreign(self.earlier, names)
            self.discard_earlier()
            _write_manifest(self.earlier, [*_USUAL, *names])
            _move(names, self.path, self.earlier, like=self.path)
        _write_manifest(self.path, [])

    def has_earlier(self) -> bool:
        return bool(_own_files(self.earlier))

    def discard_earlier(self) -> None:
        if (self.earlier / _MANIFEST).is_file():
            self._delete([*_own_files(self.earlier), self.earlier / _MANIFEST])

    def _delete(self, files: list[Path]) -> None:
        for file in files:
            file.unlink()
        _remove_empty_folders(files, self.path)

    @contextmanager
    def adding(self) -> Iterator[Path]:
        """A folder to write in. Its files join the results only if the block succeeds."""
        draft = self.path / _DRAFT
        shutil.rmtree(draft, ignore_errors=True)  # a run that was killed may have left one
        try:
            draft.mkdir(mode=0o700)
            yield draft
            if self.input_name:
                (draft / _INPUT).write_text(self.input_name, "utf-8")
            names = [f.relative_to(draft).as_posix() for f in draft.rglob("*") if f.is_file()]
            _refuse_foreign(self.path, names)
            _write_manifest(self.path, [*_USUAL, *_own_names(self.path), *names])
            _move(names, draft, self.path, like=self.earlier)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _own_names(folder: Path) -> list[str]:
    """The paths, relative to the folder, that belong to the run in it."""
    if (folder / _MANIFEST).is_file():
        names = (folder / _MANIFEST).read_text("utf-8", "replace").splitlines()
        return [name for name in names if not Path(name).anchor and ".." not in Path(name).parts]
    if _has_own_columns(folder, TRIALS):
        states = (file.relative_to(folder).as_posix() for file in folder.glob(_UNLISTED_STATE))
        tables = (
            name for name in _OWN_COLUMNS if name != TRIALS and _has_own_columns(folder, name)
        )
        return [*_USUAL, *states, *tables]
    return []


def _has_own_columns(folder: Path, name: str) -> bool:
    """Whether a run wrote this table, as far as that can be told without a manifest."""
    with suppress(OSError), (folder / name).open("rb") as file:
        return _OWN_COLUMNS[name] in file.readline(100_000)
    return False


def _own_files(folder: Path) -> list[Path]:
    return [folder / name for name in _own_names(folder) if (folder / name).is_file()]


def _write_manifest(folder: Path, names: Iterable[str]) -> None:
    atomic_write(folder / _MANIFEST, "".join(f"{name}\n" for name in dict.fromkeys(names)))


def _refuse_foreign(folder: Path, names: Iterable[str]) -> None:
    for name in sorted(set(names).difference(_own_names(folder))):
        if (folder / name).exists():
            raise InputError(
                f"flowopt did not write {folder / name}, and will not replace it. Move that "
                "file, or choose another --output."
            )


def _move(names: list[str], source: Path, target: Path, *, like: Path) -> None:
    """Move files, and give them and their folders the permissions of those under ``like``."""
    for name in names:
        for inner in reversed(Path(name).parents):
            if not (target / inner).exists():
                (target / inner).mkdir()
                copy_permissions(like / inner, target / inner)
        if like != source:
            copy_permissions(like / name, source / name)
        shutil.move(source / name, target / name)
    _remove_empty_folders([source / name for name in names], source)


def _remove_empty_folders(files: Iterable[Path], root: Path) -> None:
    """Remove the folders below ``root`` that held these files and now hold nothing."""
    folders = {root / inner for file in files for inner in file.relative_to(root).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        with suppress(OSError):
            folder.rmdir()

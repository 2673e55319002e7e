"""Where the files that a spec names are looked for."""

from pathlib import Path


def find_beside(folder: Path, name: str, subfolders: tuple[str, ...]) -> Path | None:
    """The file in one of these subfolders of ``folder``, or of pySPACE's spec folder above it.

    That is the nearest one which holds ``node_chains``. A name may lack its ``.yaml``.
    """
    above = (
        each for each in (folder, *folder.resolve().parents) if (each / "node_chains").is_dir()
    )
    roots = (folder, next(above, folder))
    # An operation often has the name of its template, so node_chains must come before its folder.
    places = (root / inner for inner in subfolders for root in roots)
    paths = (place / spelling for place in places for spelling in (name, f"{name}.yaml"))
    return next((path for path in paths if path.is_file()), None)

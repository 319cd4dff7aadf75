"""Decides what student code may read: Python, its libraries and the system's, but no answers."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import offby

_PREFIX_PARTS = ("bin", "lib", "lib64", "share", "pyvenv.cfg")
_SYSTEM = (
    *(
        "/bin",
        "/lib",
        "/lib64",
        "/usr/bin",
        "/usr/lib",
        "/usr/lib64",
        "/usr/share",
        "/usr/local/lib",
        "/nix/store",
    ),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/fonts", "/etc/mime.types", "/etc/passwd", "/etc/group"),
    *(
        "/proc/cpuinfo",
        "/proc/meminfo",
        "/sys/devices/system/cpu",
        "/dev/urandom",
        "/dev/random",
        "/dev/zero",
    ),
)
_ANSWER_PACKAGES = ("offby_grader", "offby_course")


def readable_paths(private: Iterable[str]) -> tuple[list[Path], list[Path]]:
    """Paths that may be read in full, and the folders on Python's path, which must be listable."""
    prefixes = {Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()}
    own = Path(__file__).resolve().parents[1]
    secrets = {own, *map(Path, private), *(prefix / "share" / "nbgrader" for prefix in prefixes)}
    checkout = own.parents[1]
    if (checkout / "reference_impl").is_dir():
        secrets.add(checkout)

    on_path = [Path(entry).resolve() for entry in sys.path if os.path.isabs(entry)]
    roots = {*on_path, Path(offby.__file__).resolve().parent, *(Path(path).resolve() for path in _SYSTEM)}
    roots |= {(prefix / part).resolve() for prefix in prefixes for part in _PREFIX_PARTS}
    for root in roots:
        for package in _ANSWER_PACKAGES:
            secrets.update(root.glob(package), root.glob(f"python*/*-packages/{package}"))

    def is_safe(root: Path) -> bool:
        """An environment may lie inside a course or a home folder. Nothing else there is readable."""
        is_environment = any(root.is_relative_to(prefix) for prefix in prefixes) or root.name == "offby"
        inside = [secret for secret in secrets if root.is_relative_to(secret)]
        return root not in secrets and (is_environment or root.name.endswith("-packages") or len(inside) <= 1)

    safe = sorted(root for root in roots if root.exists() and is_safe(root))
    readable = {path for root in safe for path in _without(root, secrets)}
    return sorted(readable), [root for root in safe if root in on_path and root.is_dir()]


def _without(root: Path, secrets: set[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder that holds a secret is allowed entry by entry."""
    inside = {secret for secret in secrets if secret.is_relative_to(root)}
    if not inside:
        yield root
    elif root not in inside:
        for entry in root.iterdir():
            if not entry.is_symlink():
                yield from _without(entry, inside)

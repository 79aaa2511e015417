"""Packs an installation as a wheel and a tarball. It is also the build backend that pip calls.

python3 backend.py PREFIX FOLDER    the wheel and the tarball
python3 backend.py FOLDER           the source distribution
"""

from __future__ import annotations

import base64
import hashlib
import io
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from notices import add_notices

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r'(?m)^version = "(.*)"', (ROOT / "Cargo.toml").read_text())[0]
NAME = f"tutti_mpi-{VERSION}"
METADATA = f"Metadata-Version: 2.2\nName: tutti-mpi\nVersion: {VERSION}\nSummary: MPI 5.0\nLicense: MIT\n"
SOURCES = "Cargo.* *.md *.toml LICENSE Makefile crates docs examples java packaging scripts".split()
# By their numbers in an ELF header.
MACHINES = {21: "ppc64le", 62: "x86_64", 183: "aarch64", 243: "riscv64"}
OLDEST_GLIBC = 28


def machine(prefix: Path) -> str:
    return MACHINES[(prefix / "bin/tutti").read_bytes()[18]]


def glibc_minor(files: list[Path]) -> int:
    """That of the newest glibc that any of the files asks for."""
    binaries = [data for data in map(Path.read_bytes, files) if data.startswith(b"\x7fELF")]
    return max(OLDEST_GLIBC, *(int(minor) for data in binaries for minor in re.findall(rb"GLIBC_2\.(\d+)", data)))


def stand_in(link: Path) -> bytes:
    """An empty library that needs the one to which a link leads. A copy would be a second library."""
    target = link.readlink()
    # A plain name may be the link's own. The linker cannot follow a path, but never looks into lib/tutti.
    needed = str(target) if target.parent == Path() else f"$ORIGIN/{target}"
    with tempfile.TemporaryDirectory() as folder:
        empty = [os.environ.get("CC", "cc"), "-shared", "-nostdlib", "-s", "-xc", os.devnull, "-xnone"]
        subprocess.run([*empty, f"-Wl,-soname,{needed}", "-o", "target.so"], cwd=folder, check=True)
        flags = ["-Wl,--no-as-needed,--disable-new-dtags,-rpath,$ORIGIN", "target.so"]
        subprocess.run([*empty, *flags, "-o", "link.so"], cwd=folder, check=True)
        return Path(folder, "link.so").read_bytes()


def content(file: Path) -> bytes:
    """A wheel has no links. A command is copied, and a name for the linker becomes a script."""
    if not file.is_symlink() or ".so" not in file.suffixes:
        return file.read_bytes()
    is_for_linker = file.suffix == ".so" and file.parent.parts[-2:] != ("lib", "tutti")
    return f"INPUT({file.readlink()})\n".encode() if is_for_linker else stand_in(file)


def write_wheel(prefix: Path, folder: Path) -> str:
    files = sorted(file for file in prefix.rglob("*") if file.is_file())
    tag = f"py3-none-manylinux_2_{glibc_minor(files)}_{machine(prefix)}"
    info = f"{NAME}.dist-info"
    entries = {f"{NAME}.data/data/{file.relative_to(prefix)}": (content(file), file.stat().st_mode) for file in files}
    texts = {
        "METADATA": METADATA,
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: tutti\nRoot-Is-Purelib: false\nTag: {tag}\n",
    }
    entries |= {f"{info}/{name}": (text.encode(), 0o100644) for name, text in texts.items()}
    record = f"{info}/RECORD,,\n"
    with zipfile.ZipFile(folder / f"{NAME}-{tag}.whl", "w") as wheel:
        for name, (data, mode) in entries.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = mode << 16
            wheel.writestr(entry, data, zipfile.ZIP_DEFLATED)
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            record += f"{name},sha256={digest},{len(data)}\n"
        wheel.writestr(f"{info}/RECORD", record)
    return f"{NAME}-{tag}.whl"


def build_wheel(
    wheel_directory: str, config_settings: dict[str, str] | None = None, metadata_directory: object = None
) -> str:
    profile = (config_settings or {}).get("profile", "release")
    with tempfile.TemporaryDirectory() as prefix:
        subprocess.run([ROOT / "scripts/install", prefix, profile], check=True)
        add_notices(Path(prefix))
        return write_wheel(Path(prefix), Path(wheel_directory))


def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
    """Leaves out the builder's name, and Python's caches."""
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return None if entry.name.endswith("__pycache__") else entry


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    with tarfile.open(Path(sdist_directory, f"{NAME}.tar.gz"), "w:gz") as archive:
        for path in sorted({path for pattern in SOURCES for path in ROOT.glob(pattern)}):
            archive.add(path, f"{NAME}/{path.name}", filter=anonymous)
        entry = tarfile.TarInfo(f"{NAME}/PKG-INFO")
        entry.size = len(METADATA)
        archive.addfile(entry, io.BytesIO(METADATA.encode()))
    return f"{NAME}.tar.gz"


def write_tarball(prefix: Path, folder: Path) -> str:
    name = f"tutti-{VERSION}-{machine(prefix)}.tar.gz"
    with tarfile.open(folder / name, "w:gz") as archive:
        archive.add(prefix, f"tutti-{VERSION}", filter=anonymous)
    return name


def main(folder: Path, prefix: Path | None) -> None:
    folder.mkdir(exist_ok=True)
    if prefix is None:
        print(folder / build_sdist(str(folder)))
        return
    add_notices(prefix)
    print(folder / write_wheel(prefix, folder))
    print(folder / write_tarball(prefix, folder))


if __name__ == "__main__":
    main(Path(sys.argv[-1]), Path(sys.argv[1]) if len(sys.argv) > 2 else None)

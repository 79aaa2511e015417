"""Packs an installation as a wheel and a tarball. It is also the build backend that pip calls.

python3 backend.py PREFIX FOLDER
"""

import base64
import hashlib
import os
import platform
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION = re.findall(r'(?m)^version = "(.*)"', (ROOT / "Cargo.toml").read_text())[0]
NAME = f"tutti_mpi-{VERSION}"


def platform_tag(files: list[Path]) -> str:
    """Names the newest glibc that any of the files asks for."""
    binaries = [data for data in map(Path.read_bytes, files) if data.startswith(b"\x7fELF")]
    minor = max(int(minor) for data in binaries for minor in re.findall(rb"GLIBC_2\.(\d+)", data))
    return f"manylinux_2_{minor}_{platform.machine()}"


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
    tag, info = f"py3-none-{platform_tag(files)}", f"{NAME}.dist-info"
    entries = {f"{NAME}.data/data/{file.relative_to(prefix)}": (content(file), file.stat().st_mode) for file in files}
    texts = {
        "METADATA": f"Metadata-Version: 2.1\nName: tutti-mpi\nVersion: {VERSION}\nSummary: MPI 5.0\nLicense: MIT\n",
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


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    with tempfile.TemporaryDirectory() as prefix:
        subprocess.run([ROOT / "scripts/install", prefix], check=True)
        return write_wheel(Path(prefix), Path(wheel_directory))


def main(prefix: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    print(folder / write_wheel(prefix, folder))
    with tarfile.open(folder / f"tutti-{VERSION}-{platform.machine()}.tar.gz", "w:gz") as archive:
        archive.add(prefix, f"tutti-{VERSION}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))

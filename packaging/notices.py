"""Adds to an installation the licence notices of all that is linked into it.

python3 notices.py PREFIX
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SHIPPED = ["tutti-cli", "tutti-java", "tutti-tls", "tutti-redirect", "tutti-abi-*"]
NOTICE_NAMES = ("license", "licence", "copying", "copyright", "notice", "unlicense")


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def crate_notices() -> str:
    packages = [f"--package={name}" for name in SHIPPED]
    tree = output_of("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", *packages)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    text = "Tutti's programs and libraries contain these crates.\n"
    for crate in json.loads(output_of("cargo", "metadata", "--locked", "--format-version=1"))["packages"]:
        if not crate["source"] or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        text += f"\n{'=' * 80}\n{crate['name']} {crate['version']}: {crate['license']}\n"
        text += "".join(f"By {author}\n" for author in crate["authors"])
        folder = Path(crate["manifest_path"]).parent
        for file in sorted(folder.rglob("*")):
            if file.is_file() and file.name.lower().startswith(NOTICE_NAMES):
                text += f"\n--- {file.relative_to(folder)}\n{file.read_text('utf-8', 'replace')}"
    return text


def add_notices(prefix: Path) -> None:
    folder = prefix / "share/licenses/tutti"
    (folder / "CRATES").write_text(crate_notices(), "utf-8")
    standard_library = Path(output_of("rustc", "--print=sysroot").strip(), "share/doc/rust/COPYRIGHT-library.html")
    if standard_library.exists():
        shutil.copyfile(standard_library, folder / "RUST-STANDARD-LIBRARY.html")
    else:
        print(f"notices: there is no {standard_library}, so that notice is left out", file=sys.stderr)


if __name__ == "__main__":
    add_notices(Path(sys.argv[1]))

"""Reads the modules of a Rust crate: what each defines, imports and names. It leaves out test code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]* | /\*.*?\*/ )
    | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes)
    | [bc]?"(?:\\.|[^"\\])*"
    | b?'(?:\\.[^']*|[^'\\])'
    | '\w+
    | (?:r\#)?\w+
    | ::
    | \.\.=?
    | \S
    """,
    re.VERBOSE | re.DOTALL,
)
TEST_ONLY = re.compile(r"cfg \( ((all \( )?test\b|any \( test , fuzzing\b)")
TYPE_KEYWORDS = {"struct", "enum", "union", "trait"}
DEFINING_KEYWORDS = TYPE_KEYWORDS | {"type", "fn", "const", "static"}
ITEM_KEYWORDS = DEFINING_KEYWORDS | {"mod", "use", "impl", "unsafe", "async", "extern", "macro_rules"}


@dataclass
class Token:
    """A word, a literal or a sign. An opening bracket holds all the tokens up to its closing one."""

    text: str
    line: int
    inside: list["Token"] = field(default_factory=list)


@dataclass
class Reference:
    """A path, such as `crate::ring::Ring`, and where it is written."""

    segments: list[str]
    place: str


@dataclass(eq=False)
class Module:
    name: str
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    definitions: set[str] = field(default_factory=set)
    imports: dict[str, list[list[str]]] = field(default_factory=dict)
    globs: list[list[str]] = field(default_factory=list)
    # A re-export is not among these, unless the module's own code uses the name too.
    references: list[Reference] = field(default_factory=list)

    def lineage(self) -> list["Module"]:
        """The modules from the crate's root down to this one."""
        return [*self.parent.lineage(), self] if self.parent else [self]

    def with_descendants(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.with_descendants()

    def __str__(self) -> str:
        return "::".join(module.name for module in self.lineage())


def read_crate(root_file: Path) -> Module:
    root = Module("crate", None)
    Reader(root, root_file, root_file.parent).read(tokenize(root_file), is_top_level=True)
    return root


def tokenize(file: Path) -> list[Token]:
    source = file.read_text(encoding="utf-8-sig")
    open_groups: list[list[Token]] = [[]]
    line = 1
    counted_to = 0
    for match in TOKEN.finditer(source):
        line += source.count("\n", counted_to, match.start())
        counted_to = match.start()
        if match["comment"]:
            continue
        token = Token(match[0], line)
        if token.text in (")", "]", "}"):
            open_groups.pop()
            continue
        open_groups[-1].append(token)
        if token.text in ("(", "[", "{"):
            open_groups.append(token.inside)
    return open_groups[0]


def text_at(tokens: list[Token], index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def flatten(tokens: list[Token]) -> str:
    return " ".join(f"{token.text} {flatten(token.inside)}".strip() for token in tokens)


def is_name(text: str) -> bool:
    return text.removeprefix("r#").isidentifier()


def find(tokens: list[Token], start: int, wanted: set[str]) -> int:
    for index in range(start, len(tokens)):
        if tokens[index].text in wanted:
            return index
    return len(tokens)


def use_leaves(tree: list[Token], prefix: list[str]) -> Iterator[tuple[list[str], str]]:
    """Each path of a `use` tree, with the name that it binds, which is `*` for a glob."""
    start = 0
    while start < len(tree):
        end = find(tree, start, {","})
        branch = tree[start:end]
        start = end + 1
        path_end = find(branch, 0, {"as", "{", "*"})
        path = prefix + [token.text for token in branch[:path_end] if is_name(token.text)]
        if len(path) > 1 and path[-1] == "self":
            path.pop()
        if text_at(branch, path_end) == "{":
            yield from use_leaves(branch[path_end].inside, path)
        elif path_end < len(branch):
            yield path, branch[-1].text
        elif path:
            yield path, path[-1]


@dataclass
class Reader:
    """Fills in one module. Each `read_` method returns the index of the first token that it has not read."""

    module: Module
    file: Path
    children_folder: Path

    def read(self, tokens: list[Token], is_top_level: bool) -> None:
        index = 0
        while index < len(tokens):
            index = self.read_next(tokens, index, is_top_level)

    def read_next(self, tokens: list[Token], index: int, is_top_level: bool) -> int:
        attributes = []
        while text_at(tokens, index) == "#" and text_at(tokens, index + 1) == "[":
            attributes.append(flatten(tokens[index + 1].inside))
            index += 2
        is_public = text_at(tokens, index) == "pub"
        if is_public:
            index += 2 if text_at(tokens, index + 1) == "(" else 1
        if index >= len(tokens):
            return index

        word = tokens[index].text
        next_word = text_at(tokens, index + 1)
        if word in ITEM_KEYWORDS and any(TEST_ONLY.match(attribute) for attribute in attributes):
            return find(tokens, index, {";", "{"}) + 1
        if word == "use" and next_word != "<":
            return self.read_use(tokens, index, is_public)
        if word == "mod" and is_name(next_word):
            return self.read_child(tokens, index, attributes)
        if word == "macro_rules":
            self.define_macro(text_at(tokens, index + 2), is_exported="macro_export" in attributes)
            return index + 3
        if word in DEFINING_KEYWORDS and is_name(next_word) and next_word not in ITEM_KEYWORDS:
            # Types count at any depth, since macros declare them.
            if is_top_level or word in TYPE_KEYWORDS:
                self.module.definitions.add(next_word)
            return index + 2
        if is_name(word):
            return self.read_path(tokens, index)
        self.read(tokens[index].inside, is_top_level=False)
        return index + 1

    def read_use(self, tokens: list[Token], index: int, is_public: bool) -> int:
        end = find(tokens, index, {";"})
        for path, name in use_leaves(tokens[index + 1 : end], []):
            if name == "*":
                self.module.globs.append(path)
            else:
                self.module.imports.setdefault(name, []).append(path)
            if not is_public:
                self.add_reference(path, tokens[index])
        return end + 1

    def read_child(self, tokens: list[Token], index: int, attributes: list[str]) -> int:
        name = tokens[index + 1].text
        child = self.module.children.setdefault(name, Module(name, self.module))
        folder = self.children_folder / name.removeprefix("r#")
        if text_at(tokens, index + 2) == "{":
            Reader(child, self.file, folder).read(tokens[index + 2].inside, is_top_level=True)
            return index + 3
        file = folder / "mod.rs" if (folder / "mod.rs").exists() else folder.with_suffix(".rs")
        for attribute in attributes:
            if attribute.startswith("path = "):
                file = self.file.parent / attribute.removeprefix("path = ").strip('"')
                folder = file.parent
        Reader(child, file, folder).read(tokenize(file), is_top_level=True)
        return index + 3

    def define_macro(self, name: str, is_exported: bool) -> None:
        self.module.definitions.add(name)
        if is_exported:
            lineage = self.module.lineage()
            lineage[0].imports.setdefault(name, []).append([module.name for module in lineage] + [name])

    def read_path(self, tokens: list[Token], index: int) -> int:
        segments = [tokens[index].text]
        end = index + 1
        while text_at(tokens, end) == "::" and is_name(text_at(tokens, end + 1)):
            segments.append(tokens[end + 1].text)
            end += 2
        is_member = text_at(tokens, index - 1) in (".", "::")
        # A lone word in lower case is taken for a variable, unless it is called.
        is_variable = len(segments) == 1 and segments[0].islower() and text_at(tokens, end) not in ("(", "!", "::")
        if not is_member and not is_variable:
            self.add_reference(segments, tokens[index])
        return end

    def add_reference(self, segments: list[str], first_token: Token) -> None:
        self.module.references.append(Reference(segments, f"{self.file}:{first_token.line}"))

"""Finds a file's private names that a header of the same namespace declares too.

Files are compiled several as one, and share their unnamed namespace. There, such a name would
silently take the place of the header's in the files that follow.
"""

import re
import sys
from collections import defaultdict
from pathlib import Path

DECLARATION = re.compile(
    r"^(?:(?:struct|class|using|enum(?: class)?) (\w+) [{:=]"
    r"|[a-zA-Z][^(=\n]*[ *&](\w+)(?: =|\(|\[))",
    re.MULTILINE,
)


def names(code: str) -> set[str]:
    return {kind or value for kind, value in DECLARATION.findall(code)}


def main(paths: list[Path]) -> int:
    public: dict[tuple[str, str], list[Path]] = defaultdict(list)
    private: list[tuple[str, str, Path]] = []
    for path in paths:
        code = path.read_text()
        if not (space := re.search(r"^namespace (\S+) \{", code, re.MULTILINE)):
            continue
        if path.suffix == ".h":
            for name in names(code):
                public[space[1], name].append(path)
        for block in re.findall(r"^namespace \{$(.*?)^\}  // namespace$", code, re.M | re.S):
            private += [(space[1], name, path) for name in names(block)]
    clashes = [
        f"{path}: {name} hides that of {header}; rename one"
        for space, name, path in private
        for header in public[space, name]
    ]
    print(*clashes, sep="\n", end="\n" if clashes else "")
    return 1 if clashes else 0


sys.exit(main([Path(name) for name in sys.argv[1:]]))

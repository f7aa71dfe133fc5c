"""Cuts Debian's documentation and dictionaries into passages, as a user's chunker would.

A passage is a section of a manual or an entry of a dictionary, so lengths are as uneven as the authors made them.
"""
import gzip
import json
import random
import re
import subprocess
import tempfile
from pathlib import Path

SHORTEST_BYTES = 130
LONGEST_BYTES = 8000
QUERIES = 1000

# Each pattern matches the line break before a new passage.
UNDERLINED_HEADING = r"\n(?=\S[^\n]*\n[-=~^*]{4,}\n|\s{0,4}\.\. (?:c:)?(?:function|class|method|data)::)"
POD_HEADING = r"\n(?==(?:head\d|item) )"
HEADWORD = r"\n\n(?=\S)"

SOURCES = [
    ("dict-foldoc", "*.dict.dz", HEADWORD),
    ("dict-gcide", "*.dict.dz", HEADWORD),
    ("dict-jargon", "*.dict.dz", HEADWORD),
    ("git-doc", "*.txt", UNDERLINED_HEADING),
    ("linux-doc-6.1", "*.rst.txt", UNDERLINED_HEADING),
    ("perl-doc", "*.pod", POD_HEADING),
    ("python3.11-doc", "*.rst.txt", UNDERLINED_HEADING),
]

# Rules, directives, and the dictionary's pronunciations and source tags, none of which a chunker would keep.
MARKUP = re.compile(
    r"[-=~^*+]{4,}|^=\w+|^\s*\.\. [\w:-]+::?|:[\w:]+:(?=`)|\\[^\\\s]+\\|\[(?:1913 Webster|WordNet 1\.5|PJC)[^\]]*\]",
    re.MULTILINE,
)


def documents(package, pattern):
    """The text of each matching file of a package, which is unpacked and not installed."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["apt-get", "download", "-qq", package], cwd=scratch, check=True)
        subprocess.run(["dpkg", "--extract", next(Path(scratch).glob("*.deb")), scratch], check=True)
        for path in sorted(Path(scratch).rglob(pattern)):
            # Both models read English alone.
            if path.is_symlink() or "translations" in path.parts:
                continue
            content = path.read_bytes()
            yield (gzip.decompress(content) if path.suffix == ".dz" else content).decode(errors="ignore")


def cut(section):
    """A section as one passage, or as several runs of whole paragraphs if it is too long."""
    passage = ""
    for paragraph in re.split(r"\n\s*\n", MARKUP.sub("", section)):
        paragraph = " ".join(paragraph.split())
        if len(passage.encode()) + len(paragraph.encode()) >= LONGEST_BYTES:
            yield passage.strip()
            passage = ""
        if paragraph:
            passage += paragraph + "\n"
    yield passage.strip()


def debian_passages():
    # The models read only the start of a passage, so two that start alike would get one vector.
    by_start = {}
    for package, pattern, boundary in SOURCES:
        for document in documents(package, pattern):
            for section in re.split(boundary, document):
                for passage in cut(section):
                    if SHORTEST_BYTES <= len(passage.encode()) <= LONGEST_BYTES:
                        by_start.setdefault(passage[:SHORTEST_BYTES].lower(), passage)
    return list(by_start.values())


def texts_of(lines):
    return [json.loads(line)["text"] for line in lines]


def passages_and_queries(scifact):
    """Passages in a seeded random order, and queries that are not among them.

    `scifact` is None, or a folder whose abstracts join the passages and whose claims join the queries.
    """
    order = random.Random(1)
    passages = debian_passages()
    order.shuffle(passages)
    queries = texts_of((scifact / "queries.jsonl").open()) if scifact else []
    queries += [passages.pop() for _ in range(QUERIES - len(queries))]
    if scifact:
        passages += texts_of(gzip.open(scifact / "corpus.jsonl.gz"))
    order.shuffle(passages)
    order.shuffle(queries)
    return passages, queries

"""Mutate files for the project's own parsers. Anything but a result or a refusal is a finding.

python -m tests.fuzz [SECONDS] [SEED]
"""

import os
import random
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from pathlib import Path

PIECES = [bytes([byte]) for byte in b"\n\r\t ,;:|#\"<>[]{}()\\'=-+.e09\0\xff"] + [
    *(
        b"qid:",
        b"docid =",
        b"::",
        b"nan",
        b"null",
        b"[]",
        b"{}",
        b"inf",
        b"1e999",
        b"9" * 25,
        b"-1",
        b"\xef\xbb\xbf",
        b"\n\n",
    )
]


def samples(folder):
    """Yield a reader and a sound file for it."""
    import lightgbm

    import rankwise as rw
    from rankwise.io.source import zstd
    from rankwise.synthetic.documents import generate_documents

    documents = generate_documents(6, 3, length=5)[0]

    def rank_with(path):
        rw.load(path).rank(documents)

    yield (
        rw.read_documents,
        b"2 qid:7 1:0.5 9:3e-2 # docid = a\n0 qid:7 1:-1 9:4 #docid = b\n1 qid:8 1:nan\n",
    )
    yield rw.read_documents, b"query,grade,bm25,age\n1,2,0.5,3\n1,0,,4\n2,1,7,1\n"
    yield rw.read_interactions, b'user;item;rating;date\n1;"a";4,5;2024-01-02\n2;b;3;2024-01-03\n'
    yield rw.read_interactions, b"1::10::5::100\n2::11::4::200\n"
    yield rw.read_interactions, b"1:\n14,3,2005-09-06\n82,5,2005-05-13\n2:\n82,4,2005-09-05\n"
    yield rw.read_items, b'id,title,genres\n1,"Up, Down",a|b\n2,Heat,\n'
    yield rw.read_items, b"id,vector\n1,0.5|2\n2,1|0\n"
    yield rw.read_run, b"1 Q0 a 1 2.5 run\n1 Q0 b 2 1.5 run\n2 Q0 a 1 -1 run\n"
    yield rw.read_judgments, b"1 0 a 2\n1 0 b 0\n2 0 a 1\n"
    yield rw.read_judgments, b"1 1 204 2\n1 2 204 0\n2 1 209 -1\n"
    yield rw.read_documents, b"1 qid:7 1:-inf # a b\n0 qid:7 3000:1 # doc_id:c\n"
    yield rw.read_run, b"1\ta\t1\t0.5\n1\tb\t3\t0.2\n2\ta\t1\t7\n"
    yield rw.read_run, b'{"1": {"a": 0.5, "b": 1}, "2": [["a", 2]], "3": [{"id": "c", "score": 1}]}'
    yield (
        rw.read_run,
        b'{"user": 1, "items": ["a", "b"], "scores": [2, 1]}\n{"user": 2, "items": []}',
    )
    yield rw.read_run, b"user\trecs\n1\t[('a', 0.9), ('b', 0.5)]\n2\t[('c', 1)]\n"
    yield rw.read_run, b"user\trecs\tscores\n1\t[a:1,b:0.5]\t[1, 2]\n2\t[c:1]\t[3]\n"
    yield (
        rw.read_interactions,
        b'{"user": {"id": 1}, "data": {"sku": "a"}, "label": true, "qty": 1}\n',
    )
    yield rw.read_interactions, b'{"user": {"0": 1, "1": 2}, "item": {"0": 5, "1": 6}}'
    yield (
        rw.read_interactions,
        b"user,item,label,qty,date,time\n1.0,1e+05,1,2,13/02/24,2:05 pm\n"
        b"1.0,1e+05,0,1,14/02/24,3:00\n,5,0,-1,,\n",
    )
    yield (
        rw.read_judgments,
        b"user\titem\tts\n1\ta\tTue Mar 19 14:05:00 +0100 2024\n1\ta\t2024-03-09 04:15 EST\n",
    )
    yield rw.read_items, b"id\ttags\n1\t[{'id': 5, 'name': 'a'}]\n2\t[b, 'c']\n3\td;e\n"
    yield rw.read_items, b'{"1": {"tags": [["a"], ["b"]]}, "2": {"tags": []}}'
    yield rw.read_items, b'id,title,tags\n1,"a \\"b\\", c",d\n2,e,f\n'
    yield rw.read_interactions, zstd.compress(b"user,item\n1,2\n")
    with zipfile.ZipFile(folder / "parts.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("day=1/0.csv", "user,item\n1,2\n")
        archive.writestr("day=2/0.csv", "user,item\n3,4\n")
    yield rw.read_interactions, (folder / "parts.zip").read_bytes()
    for model in (rw.RankSVM(), rw.LambdaMART(trees=2, leaves=3)):
        rw.export(model.fit(documents), folder / "model.txt", to="ranklib")
        yield rank_with, (folder / "model.txt").read_bytes()
    given = {"min_data_in_leaf": 2, "num_leaves": 3, "verbosity": -1}
    booster = lightgbm.train(given, lightgbm.Dataset(documents.values, documents.grade), 2)
    yield rank_with, booster.model_to_string().partition("parameters:")[0].encode()


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, size = rng.randrange(len(content) + 1), rng.choice([0, 1, 1, 3, 20, 10**6])
        copied = content[rng.randrange(len(content) + 1) :][: rng.randrange(30)]
        content = (
            content[:at] + rng.choice([b"", copied, *rng.sample(PIECES, 3)]) + content[at + size :]
        )
    return content


def main(seconds=60, seed=0):
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        os.environ |= {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": scratch}
        from rankwise import RankwiseError

        rng, path = random.Random(seed), Path(scratch, "file")
        cases, findings, tries = list(samples(Path(scratch))), set(), 0
        stop = time.monotonic() + seconds
        while time.monotonic() < stop:
            read, content = rng.choice(cases)
            path.write_bytes(mutated(content, rng))
            tries += 1
            try:
                read(path)
            except RankwiseError:
                pass
            except BaseException as error:  # a Polars panic is not an Exception
                if isinstance(error, KeyboardInterrupt):
                    raise
                own = [
                    f for f in traceback.extract_tb(error.__traceback__) if "rankwise" in f.filename
                ]
                if (place := (own[-1].filename, own[-1].lineno)) not in findings:
                    findings.add(place)
                    print(
                        *place,
                        repr(error)[:200],
                        read.__name__,
                        path.read_bytes()[:300],
                        sep="\n  ",
                    )
    print(f"{tries:,} files, {len(findings)} findings")
    return bool(findings)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""What came of one compilation, as the plain data that `--json` prints, and the sentences that sum it up."""

from __future__ import annotations

import json
from collections import Counter
from typing import Any

Record = dict[str, Any]
"""`validate`'s JSON, with the keys that docs/compiler.md lists, and the styled lines of its `report`."""

ENABLING = (
    "it needs -O2 or -O3, a CPU with a scheduling model, and -mllvm with -aarch64-enable-pipeliner,"
    " -ppc-enable-pipeliner or -riscv-enable-pipeliner on those targets"
)


def plain_record(file: str, verdict: str, reason: str, pipeliner: str = "unseen") -> Record:
    return {
        "file": file,
        "verdict": verdict,
        "reason": reason,
        "seconds": 0.0,
        "pipeliner": pipeliner,
        "pipelined_loops": 0,
        "proved_loops": 0,
        "report": [],
    }


def crash_record(file: str, cause: str) -> Record:
    return plain_record(file, "error", f"internal error, so no verdict: {cause}") | {"internal": True}


def json_line(record: Record) -> str:
    return json.dumps({key: value for key, value in record.items() if key not in ("report", "changes")})


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def loops_sentence(records: list[Record]) -> str:
    pipelined, proved = (sum(each[key] for each in records) for key in ("pipelined_loops", "proved_loops"))
    return f"{counted(pipelined, 'loop')} pipelined, {proved} proved"


def headline(record: Record) -> str:
    return loops_sentence([record]) if record["pipelined_loops"] else str(record["reason"])


def note(record: Record) -> str:
    """What the launcher says of a file that is valid."""
    if record["pipeliner"] == "never ran":
        return f"validate-cc: the pipeliner never ran on {record['file']}"
    return f"validate-cc: {record['file']}: {headline(record)}" if record["pipelined_loops"] else ""


def summary(records: list[Record]) -> list[str]:
    """What was not looked at comes first, so that an empty success does not pass for a proof."""
    files, kinds = counted(len(records), "file"), Counter(each["pipeliner"] for each in records)
    lines = []
    if kinds["never ran"]:
        lines.append(f"the pipeliner never ran on {kinds['never ran']} of {files}: {ENABLING}")
    if kinds["unseen"]:
        lines.append(f"{kinds['unseen']} of {files} could not be checked")
    verdicts = Counter(each["verdict"] for each in records)
    tally = ", ".join(f"{verdicts[v]} {v}" for v in ("valid", "invalid", "error", "unknown") if verdicts[v])
    return [*lines, f"{loops_sentence(records)}; {files}: {tally}"]

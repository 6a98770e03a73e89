"""Reads what Triton and ptxas wrote: why a compile failed, and their remarks on one that didn't."""

from __future__ import annotations

import re
import signal
from dataclasses import dataclass

from .process import JOB_MEMORY_BYTES, OUT_OF_MEMORY, Reply
from .worker.protocol import JobReport

_MESSAGE = re.compile(
    r"^(?P<place>loc\(.*?\)|\S+?:\d+(?::\d+)?): (?P<level>error|note): (?P<text>.*)"
    r"|^error: (?P<unplaced>.*)",
    re.MULTILINE,
)
_PLACE = re.compile(r'input\.mlir"?:(\d{1,12}):(\d{1,12})')
_PASS = re.compile(r"Pipeline failed while executing \[?`([^`]+)`")
_SIGNAL_CAUGHT = "A signal was caught"
_BOILERPLATE = (_SIGNAL_CAUGHT, "Failures have been detected", "Pipeline failed", "see current")
_LAST_WORDS = re.compile(
    r"LLVM ERROR: (?P<fatal>.*)|(?P<assertion>Assertion .* failed)"
    r"|^(?P<unreachable>.*\n?UNREACHABLE executed)|what\(\): +(?P<thrown>.*)",
    re.MULTILINE,
)
_PTXAS = re.compile(r"^ptxas[^\n]*?(?:error|fatal) *: *(.*)", re.MULTILINE)
_REMARK = re.compile(
    r"^(?:(?P<place>loc\(.*?\)|\S+?:\d+(?::\d+)?): )?(?P<level>warning|remark): "
    r"(?:\S+:\d+:\d+: )?(?:Warning: )?(?P<text>.*)",
    re.MULTILINE,
)
_PTXAS_REMARK = re.compile(
    r"^ptxas\S* (?:\S+, line (?P<line>\d+); )?(?P<level>info|warning|advisory) *: "
    r"(?:\((?P<number>C\d+)\) )?(?P<loss>Potential Performance Loss: |Advisory: )?(?P<text>.*)",
    re.MULTILINE,
)
# These say where in the PTX, which means nothing to a reader of the IR.
_PTXAS_PLACE = re.compile(r" in (?:around )?line (\d{1,9})| in (?:the )?function '[^']*'")
_STAGES = {
    "parse": "the parser and verifier",
    "ttir": "the TTIR passes",
    "ttgir": "the TTGIR passes",
    "passes": "a pass",
    "llir": "the lowering to LLVM IR",
    "ptx": "the PTX code generator",
    "cubin": "ptxas",
    "amdgcn": "the AMDGCN code generator",
    "sass": "nvdisasm",
}
_LONGEST = 700


@dataclass(frozen=True)
class Message:
    """Lines and columns count from 1 in the text that Triton was given, and 0 means unknown."""

    text: str
    line: int = 0
    column: int = 0


@dataclass(frozen=True)
class Remark:
    """Something that a compiler said of a kernel which it did compile."""

    text: str
    # It counts from 1, in the PTX if this is from ptxas and else in Triton's input. 0 is unknown.
    line: int
    is_from_ptxas: bool
    # It is false for what the compiler only says by the way.
    is_warning: bool
    # This is ptxas's own code, such as C7510.
    number: str = ""

    @property
    def is_serialising(self) -> bool:
        """Releases of ptxas number these differently, and word them alike."""
        return self.is_from_ptxas and "instructions are serialized" in self.text

    @property
    def blames_a_call(self) -> bool:
        return self.is_serialising and " call" in self.text


@dataclass(frozen=True)
class Failure:
    # This is true for an abort, a hang or a kill, and false when Triton refused the input.
    crashed: bool
    # This names the pass that was running, or else the stage.
    during: str
    messages: tuple[Message, ...]
    # It crashed of its own accord, and wasn't stopped for its time or memory.
    died: bool = False
    past_limit: bool = False

    @property
    def verb(self) -> str:
        return "gave up" if self.past_limit else "crashed" if self.crashed else "failed"

    @property
    def code(self) -> str:
        return "limit" if self.past_limit else "compiler-crash" if self.crashed else "compile-error"


def read_failure(reply: Reply[JobReport], seconds: float) -> Failure:
    """Explains a job that didn't end well. The result always has at least one message."""
    log = reply.log
    named = _PASS.search(log)
    stage = _STAGES.get(reply.data.stage, "its start")
    during = f"pass {named.group(1).removeprefix('{anonymous}::')}" if named else stage
    errors = _errors(log)
    raised = f"{reply.data.exception}: {reply.data.error}"
    died = False
    if reply.end == "timeout":
        why = f"no answer after {seconds:g} s, so it was stopped (the `timeout` setting)"
    elif reply.end == "lost":
        why = "its worker process was killed or stopped answering, twice"
    elif OUT_OF_MEMORY.search(log + raised):
        why = f"it needed more than the {JOB_MEMORY_BYTES >> 30} GiB of memory that a job may use"
    elif reply.end == "crashed" or _SIGNAL_CAUGHT in log or _LAST_WORDS.search(log):
        why, died = _cause_of_death(reply, errors), True
    else:
        return Failure(False, during, tuple(errors) or (Message(_raised(reply)),))
    place = errors[0] if errors else Message("")
    message = Message(_shortened(why), place.line, place.column)
    return Failure(True, during, (message,), died, past_limit=not died and reply.end != "lost")


def read_remarks(log: str) -> tuple[Remark, ...]:
    found = []
    for each in _REMARK.finditer(log):
        place = _PLACE.search(each[0])
        line, is_warning = int(place[1]) if place else 0, each["level"] == "warning"
        found.append(Remark(_shortened(each["text"].strip()), line, False, is_warning))
    for each in _PTXAS_REMARK.finditer(log):
        is_warning = each["level"] != "info" or bool(each["loss"])
        if is_warning or each["number"]:
            lines = filter(None, (each["line"], *_PTXAS_PLACE.findall(each["text"])))
            text = _shortened(" ".join(_PTXAS_PLACE.sub("", each["text"]).split()))
            found.append(Remark(text, int(next(lines, 0)), True, is_warning, each["number"] or ""))
    return tuple(dict.fromkeys(found))


def _errors(log: str) -> list[Message]:
    found: dict[Message, None] = {}
    for each in _MESSAGE.finditer(log):
        text = (each["text"] or each["unplaced"] or "").strip()
        if each["level"] == "note" or not text or text.startswith(_BOILERPLATE):
            continue
        place = _PLACE.search(each["place"] or text)
        line, column = (int(place[1]), int(place[2])) if place else (0, 0)
        found[Message(text, line, column)] = None
    return list(found)


def _cause_of_death(reply: Reply[JobReport], errors: list[Message]) -> str:
    if words := _LAST_WORDS.search(reply.log):
        return " ".join(words.group(words.lastgroup or 0).split())
    if errors:
        return errors[0].text
    if reply.signal:
        return signal.strsignal(reply.signal) or f"signal {reply.signal}"
    return "a signal was caught while processing the module"


def _raised(reply: Reply[JobReport]) -> str:
    error = reply.data.error
    lines = _PTXAS.findall(error) or error.strip().splitlines()
    return _shortened(lines[0] if lines else reply.data.exception or "it gave no reason")


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "..."

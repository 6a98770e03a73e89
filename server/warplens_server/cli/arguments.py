"""The commands and their flags."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"warplens {version('warplens')}")
        parser.exit()


def _line(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("expected a number from 1 up")
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    own, _, total = text.partition("/")
    if not (own.isdecimal() and total.isdecimal() and 1 <= int(own) <= int(total)):
        raise argparse.ArgumentTypeError("expected I/N with I from 1 to N, such as 2/4")
    return int(own), int(total)


def _amount(text: str) -> float:
    if not 0 <= float(text) < 1e12:
        raise argparse.ArgumentTypeError("expected a number from 0 up")
    return float(text)


def _compiler_flags(parser: argparse.ArgumentParser, releases: bool = True) -> None:
    parser.add_argument(
        "--target",
        action="append",
        metavar="T",
        help="cuda:90, sm_90, hip:gfx942 or gfx942, say; may be repeated",
    )
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a compile option such as num_warps=8; wins over a dump's JSON",
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="for each compiler job")
    _python_flag(parser, releases)


def _python_flag(parser: argparse.ArgumentParser, releases: bool = True) -> None:
    if releases:
        parser.add_argument("--toolchain", metavar="VERSION", help="use only this Triton release")
    parser.add_argument("--python", metavar="PATH", help="use this interpreter's Triton")


def _launches_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--launches",
        type=Path,
        metavar="FOLDER",
        help="for a .py file, the dump that has its launches; by default warplens-dump",
    )


def _unchecked_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--allow-unchecked",
        action="store_true",
        help="only warn of work that couldn't be done; unreadable input still fails",
    )


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="warplens",
        description="Check, compile and fix Triton and Gluon kernels and their IR, with no GPU.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")

    def command(name: str, summary: str, status: str = "") -> argparse.ArgumentParser:
        epilog = (
            f"Exit status: {status}; 2 for a wrong call, unreadable input or unfinished work."
            if status
            else None
        )
        return commands.add_parser(name, help=summary, description=summary, epilog=epilog)

    serve = command("serve", "run the language server on standard input and output")
    serve.add_argument("--stdio", action="store_true", help="accepted, as editors pass it")

    check = command("check", "report what a save in the editor would", "1 if there is an error")
    check.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files and folders")
    check.add_argument("--format", choices=("text", "json", "sarif"), default="text")
    check.add_argument(
        "--hints", action="store_true", help="print hints in text too, as --select does"
    )
    check.add_argument(
        "--no-compile", action="store_true", help="stop after the verifier and rules"
    )
    check.add_argument(
        "--shard",
        type=_shard,
        default=(1, 1),
        metavar="I/N",
        help="only every Nth file, from the Ith",
    )
    check.add_argument(
        "--strict",
        action="store_true",
        help="fail for warnings too, and for IR that no installed Triton reads or compiles",
    )
    for flag, text in (("--select", "only these rules"), ("--ignore", "not these codes")):
        check.add_argument(flag, action="append", metavar="CODE", help=f"{text}; may be repeated")
    check.add_argument(
        "--baseline",
        type=Path,
        metavar="FILE",
        help="fail on more spills or less occupancy than this",
    )
    check.add_argument(
        "--write-baseline", type=Path, metavar="FILE", help="record each kernel's figures"
    )
    _unchecked_flag(check)
    _launches_flag(check)
    _compiler_flags(check)

    compile_ = command(
        "compile", "show resources and each op's instructions", "1 if it doesn't compile"
    )
    compile_.add_argument("file", type=Path, metavar="FILE")
    compile_.add_argument("--format", choices=("text", "json"), default="text")
    compile_.add_argument(
        "--emit",
        choices=("ttir", "ttgir", "llir", "ptx", "sass", "amdgcn"),
        metavar="STAGE",
        help="print one stage whole: ttir, ttgir, llir, ptx, sass or amdgcn",
    )
    compile_.add_argument("--line", type=_line, metavar="N", help="list this op's instructions")
    _launches_flag(compile_)
    _compiler_flags(compile_)

    reduce = command(
        "reduce", "shrink a kernel that crashes the compiler, for a bug report", "1 if none crashes"
    )
    reduce.add_argument("file", type=Path, metavar="FILE")
    reduce.add_argument("-o", "--output", type=Path, metavar="FILE", help="write the module here")
    _launches_flag(reduce)
    _compiler_flags(reduce)

    sweep = command("sweep", "compile a set of configs into one table", "1 if none can launch")
    sweep.add_argument("file", type=Path, metavar="FILE", help="FILE.py::KERNEL, or TTIR")
    sweep.add_argument(
        "--vary",
        action="append",
        default=[],
        metavar="NAME=A,B",
        help="the values of an option or a constant; by default, the autotuner's configs",
    )
    sweep.add_argument("--format", choices=("text", "json"), default="text")
    _launches_flag(sweep)
    _compiler_flags(sweep)

    fix = command("fix", "apply fixes in place until none is left", "1 if nothing was applied")
    fix.add_argument("file", type=Path, metavar="FILE")
    fix.add_argument("--rule", action="append", default=[], metavar="CODE", help="only this rule")
    fix.add_argument("--line", type=_line, metavar="N", help="only the fix on this line")
    fix.add_argument(
        "--force",
        action="store_true",
        help="also those that are priced worse, or proved only up to rounding",
    )
    fix.add_argument(
        "--repair", action="store_true", help="also repairs, which change wrong results on purpose"
    )
    fix.add_argument("--diff", action="store_true", help="print the change, and write nothing")
    _launches_flag(fix)
    _compiler_flags(fix)

    verify = command("verify", "prove that two files compute the same", "0 only if proved")
    verify.add_argument("before", type=Path, metavar="BEFORE")
    verify.add_argument("after", type=Path, metavar="AFTER")
    verify.add_argument("--exact", action="store_true", help="refuse a proof up to rounding")
    verify.add_argument("--timeout", type=float, metavar="SECONDS", help="for each compiler job")
    _python_flag(verify)

    diff = command(
        "diff",
        "compare the kernels of two files or dump folders",
        "1 if one has regressed or stopped compiling",
    )
    diff.add_argument("before", type=Path, metavar="BEFORE")
    diff.add_argument("after", type=Path, nargs="?", metavar="AFTER")
    diff.add_argument(
        "--toolchain",
        action="append",
        default=[],
        dest="toolchains",
        metavar="VERSION",
        help="twice, to compare two Triton releases; AFTER may then be left out",
    )
    diff.add_argument("--format", choices=("text", "json"), default="text")
    _unchecked_flag(diff)
    _launches_flag(diff)
    _compiler_flags(diff, releases=False)

    upgrade = command(
        "upgrade", "rewrite old IR in the newest release's syntax", "1 if a module is left unread"
    )
    upgrade.add_argument("file", type=Path, metavar="FILE")
    upgrade.add_argument("--diff", action="store_true", help="print the change, and write nothing")
    _python_flag(upgrade)

    toolchain = command("toolchain", "list, add or remove Triton releases")
    actions = toolchain.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="show each release and its interpreter")
    for name, text in (
        ("add", "install a release, or adopt an interpreter's"),
        ("remove", "drop one"),
    ):
        actions.add_parser(name, help=text).add_argument("which", metavar="VERSION_OR_PYTHON")

    layout = command("layout", "draw who holds each element of a layout")
    layout.add_argument(
        "subject", metavar="FILE_OR_TYPE", help="a file, or a tensor or memdesc type"
    )
    layout.add_argument(
        "what",
        nargs="?",
        metavar="WHAT",
        help="an alias, a value or a line of the file; or a second type",
    )
    layout.add_argument("--format", choices=("text", "svg"), help="by default, as --output ends")
    layout.add_argument("-o", "--output", type=Path, metavar="FILE")
    _python_flag(layout)

    passes = command(
        "passes",
        "list the passes that change TTIR, or those of a log",
        "1 if --line has no convert",
    )
    passes.add_argument("file", type=Path, metavar="FILE")
    passes.add_argument("--show", type=_line, metavar="N", help="print the diff of the Nth")
    passes.add_argument(
        "--line", type=_line, metavar="N", help="only those that made this line's converts"
    )
    passes.add_argument("--kernel", metavar="NAME", help="of a log or a trace, only this kernel")
    _compiler_flags(passes)

    kernels = command(
        "kernels",
        "list the kernels in the caches of Triton and torch.compile, newest first",
        "1 if there are none",
    )
    kernels.add_argument("folder", nargs="?", type=Path, metavar="FOLDER")
    kernels.add_argument(
        "--all", action="store_true", help="list every kernel, not only the newest 500"
    )

    _gpu_commands(command)

    rule = command("rule", "explain a diagnostic code, or list them")
    rule.add_argument("code", nargs="?", metavar="CODE")
    rule.add_argument("--all", action="store_true", help="print the whole manual as Markdown")

    doctor = command("doctor", "check the installation", "1 if something doesn't work")
    _python_flag(doctor)
    return parser


def _gpu_commands(command: Callable[..., argparse.ArgumentParser]) -> None:
    dump = command("dump", "save the kernels that a program launches, or one from its source")
    dump.usage = (
        "warplens dump [flags] -- PROGRAM...\n"
        "       warplens dump FILE.py::KERNEL --signature S [flags]"
    )
    dump.add_argument("source", nargs="?", metavar="FILE.py::KERNEL", help="needs no GPU")
    dump.add_argument("-o", "--output", type=Path, default=Path("warplens-dump"), metavar="FOLDER")
    dump.add_argument(
        "--kernel",
        action="append",
        default=[],
        metavar="TEXT",
        help="only kernels with this in their name",
    )
    dump.add_argument(
        "--max-data", type=_amount, default=512, metavar="MB", help="for each launch's tensors"
    )
    dump.add_argument(
        "--max-total", type=_amount, default=8192, metavar="MB", help="for all the dump's tensors"
    )
    dump.add_argument(
        "--signature", metavar="S", help="as in '*fp16:16, i32, BLOCK=128'; :16 is a multiple of 16"
    )
    _compiler_flags(dump, releases=False)

    run = command(
        "run",
        "run a program with the edited kernels of a dump",
        "the program's, or 1 if an edit wasn't used",
    )
    run.usage = "warplens run --override FOLDER -- PROGRAM..."
    run.add_argument("--override", type=Path, required=True, metavar="FOLDER")

    bench = command(
        "bench", "replay a saved launch with two kernels", "1 if one fails or their outputs differ"
    )
    bench.add_argument("a", type=Path, metavar="A", help="a kernel's folder or a file in it")
    bench.add_argument(
        "b", type=Path, nargs="?", metavar="B", help="left out, A is run against the stock kernel"
    )
    bench.add_argument("--format", choices=("text", "json"), default="text")

    tune = command("tune", "search for faster options, layouts and rewrites", "1 if none is faster")
    tune.add_argument(
        "file", type=Path, metavar="PATH", help="a whole dump, a kernel's folder, or TTGIR in it"
    )
    tune.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="by default NAME.tuned.ttgir"
    )
    tune.add_argument(
        "--budget", type=_amount, default=120, metavar="SECONDS", help="for all kernels together"
    )
    tune.add_argument("--no-prune", action="store_true", help="also run what spills heavily")
    tune.add_argument(
        "--ship", type=Path, metavar="FOLDER", help="write the winners as a package to import"
    )
    tune.add_argument(
        "--patch", type=Path, metavar="FILE", help="write a diff of your Python, which it imports"
    )
    tune.add_argument("--exact", action="store_true", help="allow no sum in another order")
    tune.add_argument("--format", choices=("text", "json"), default="text")
    for each in (bench, tune):
        each.add_argument(
            "--tolerance",
            type=_amount,
            default=0,
            metavar="E",
            help="the error allowed, over a tensor's largest value",
        )

    profile = command(
        "profile", "measure where saved launches spend their time", "1 if one wasn't measured"
    )
    profile.add_argument(
        "folders", type=Path, nargs="+", metavar="FOLDER", help="a kernel's folder, or a whole dump"
    )
    profile.add_argument("--ncu", default="ncu", metavar="PROGRAM", help="Nsight Compute's `ncu`")
    profile.add_argument("--format", choices=("text", "json"), default="text")
    for each in (bench, tune, profile):
        each.add_argument(
            "--timeout", type=float, metavar="SECONDS", help="for each compile or run"
        )
        _python_flag(each, releases=False)

"""Stands in for Nsight Compute where there is no GPU. `NCU` says what goes wrong.

It disassembles each kernel, and puts all samples on the first instruction that names the register
which the kernel's last load fills.
"""

import base64
import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

METRICS = ["gpu__time_duration.sum"] + [
    f"{unit}_throughput.avg.pct_of_peak_sustained_elapsed"
    for unit in ("sm_", "gpu__compute_memory", "gpu__dram")
]


def machine_code(kernel):
    import triton

    Path("k.cubin").write_bytes(base64.b64decode(kernel["binary"]))
    listing = subprocess.check_output([triton.knobs.nvidia.nvdisasm.path, "-c", "k.cubin"])
    return re.findall(r"/\*[0-9a-f]{4}\*/\s+(.*?) ?;", listing.decode())


def collect(report, jobs, trouble):
    print("==PROF== Connected to process 1")
    print(json.dumps({"gpu": "A stand-in", "triton": "3", "target": "cuda:90"}))
    if trouble.startswith("=="):
        print(trouble)
        return
    launches = []
    for job in jobs:
        if job["launch"]["grid"] == [666, 1, 1]:
            print(json.dumps({"fault": "an illegal memory access"}))
            break
        if job["launch"]["grid"] == [667, 1, 1]:
            launches.append(None)
            break
        code = machine_code(job["kernel"])
        launches.append(["NOP", *code[1:]] if trouble == "other code" else code)
        print("{}")
    report.write_text(json.dumps(launches))
    if None in launches:
        print("==ERROR== LaunchFailed")


def show(launches, page):
    out = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
    if page == "raw":
        out.writerows([METRICS, ["ns", *"%%%"]])
        out.writerows([41600, 30, 85, 85] if code else ["nan"] * 4 for code in launches)
        return
    for code in launches:
        if code is None:
            out.writerows([["Kernel Name", "k", ""], ["Address", "Source"], ["0x0", "EXIT"]])
            continue
        load = max(n for n, text in enumerate(code) if "LDG" in text)
        register = re.search(r" (R\d+),", code[load])[1]
        use = next(n for n in range(load + 1, len(code)) if re.search(rf"{register}\b", code[n]))
        out.writerow(["Kernel Name", "k", ""])
        out.writerow(["Address", "Source", "Instructions Executed", "# Samples", "stall_long_sb"])
        for n, text in enumerate(code):
            out.writerow([hex(16 * n), text, 64, *[1000 if n == use else 0] * 2])


def after(flag):
    return sys.argv[sys.argv.index(flag) + 1]


if "-i" in sys.argv:
    show(json.loads(Path(after("-i")).read_text()), after("--page"))
else:
    collect(Path(after("-o")), json.loads(Path(sys.argv[-1]).read_text()), os.getenv("NCU", ""))

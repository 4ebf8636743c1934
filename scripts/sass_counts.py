"""Counts the instructions in the CUDA engine's inner loops, from its machine code for the H100.

Usage: python scripts/sass_counts.py build/librnnt.so. It needs cuobjdump and nvdisasm on the PATH, from the
CUDA Toolkit or the Python packages nvidia-cuda-cuobjdump and nvidia-cuda-nvdisasm. A count is not a time.
"""

import math
import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_INSTRUCTION = re.compile(
    r"/\*([0-9a-f]{4,})\*/\s+(@!?U?P\w+\s+)?([A-Z][\w.]*)([^;]*);\s+/\* 0x\w+ \*/\s+/\* (0x\w+) \*/"
)


class Instruction(NamedTuple):
    address: int
    guard: str
    opcode: str
    operands: str
    high_word: int

    @property
    def scoreboard(self) -> int:
        """The one that is busy until the result has arrived."""
        return self.high_word >> 46 & 7

    @property
    def is_conditional(self) -> bool:
        return self.guard != "" or "P" in self.operands

    def waits_for(self, scoreboard: int) -> bool:
        return bool(self.high_word >> 52 + scoreboard & 1)


Code = Sequence[Instruction]


def read_kernels(path: str) -> dict[str, Code]:
    """By their names in the source, as in sweep_ctc<float, false>."""
    listing = subprocess.check_output(["cuobjdump", "-sass", "-arch", "sm_90", path], text=True)
    parts = re.split(r"Function : (\S+)", listing)[1:]
    names = subprocess.check_output(["c++filt", "--no-params", *parts[::2]], text=True).splitlines()
    return {
        re.sub(r"\w+::", "", name): [
            Instruction(int(address, 16), guard, opcode, operands, int(high, 16))
            for address, guard, opcode, operands, high in _INSTRUCTION.findall(text)
        ]
        for name, text in zip(names, parts[1::2], strict=True)
    }


def count(code: Code, *opcodes: str) -> int:
    return sum(each.opcode.startswith(opcodes) for each in code)


def count_fp64(code: Code) -> int:
    return sum(bool(re.match(r"D(ADD|MUL|FMA|SETP|MNMX)|.*\.F64|MUFU\.\w+64", each.opcode)) for each in code)


def inner_loops(code: Code, opcode: str) -> Iterator[Code]:
    """The loops that have this instruction, and no smaller such loop inside."""
    jumps = [(int(each.operands.split()[-1], 16), each.address) for each in code if each.opcode == "BRA"]
    loops = {jump: [each for each in code if jump[0] <= each.address <= jump[1]] for jump in jumps}
    loops = {jump: body for jump, body in loops.items() if count(body, opcode)}
    for (begin, end), body in loops.items():
        if not any(begin <= other[0] and other[1] <= end for other in loops if other != (begin, end)):
            yield body


def steps_until_wait(loop: Code) -> int:
    """The fewest barriers between a load from global memory and the first wait for it."""

    def after(i: int) -> int:
        later = [*loop[i + 1 :], *loop[: i + 1]]
        waits = (n for n, each in enumerate(later) if each.waits_for(loop[i].scoreboard))
        return count(later[: next(waits, len(later))], "BAR")

    return min(
        after(i) for i, each in enumerate(loop) if each.opcode.startswith("LDG") and each.scoreboard != 7
    )


SWEEPS = {
    "RNN-T": "sweep_transducer<float, false, false>",
    "RNN-T, in strips": "sweep_transducer<float, false, true>",
    "CTC": "sweep_ctc<float, false>",
    "CTC, in strips": "sweep_ctc<float, true>",
}


def print_sweeps(kernels: dict[str, Code]) -> None:
    """A step has one barrier. Each figure is the worse of alpha's and beta's."""
    print("| Sweep in float32 | Instructions a step | Of them FP64 | Steps from a load to its wait |")
    print("|---|---|---|---|")
    for title, name in SWEEPS.items():
        # The kernel's other loops are its second try, in float64.
        loops = [
            loop for loop in inner_loops(kernels[name], "BAR") if count(loop, "FFMA") > count(loop, "DFMA")
        ]
        each_step = max(len(loop) / count(loop, "BAR") for loop in loops)
        fp64, steps = max(map(count_fp64, loops)), min(map(steps_until_wait, loops))
        print(f"| {title} | {each_step:.0f} | {fp64} | {steps} |")


def working_path(code: Code) -> Code:
    """The shortest of the paths through the code that do the most work, with no call and no loop repeated.

    Work is a store, a shuffle, or the MUFU of an exponential or a division. So the path takes no early exit,
    but skips options such as the clamp, and any setup that has none of these.
    """
    paths: dict[int, tuple[int, list[Instruction]]] = {code[0].address: (0, [])}
    for each in code:
        if each.address not in paths or each.opcode.startswith("CALL"):
            continue
        work, path = paths[each.address]
        work, path = work + count([each], "STG", "SHFL", "MUFU"), [*path, each]
        following = [each.address + 16] if each.opcode != "BRA" or each.is_conditional else []
        if each.opcode == "BRA":
            following.append(int(each.operands.split()[-1], 16))
        for address in following:
            if address not in paths or (work, -len(path)) > (paths[address][0], -len(paths[address][1])):
                paths[address] = work, path
    return paths[code[-1].address][1] + [code[-1]]


# With the threads that share a row of V classes; see RowTeams.
GRADIENTS = {
    "RNN-T and TDT": ("transducer_gradients<BFloat16>", {500: 8, 4096: 32}),
    "CTC": ("ctc_gradients<BFloat16>", {500: 16, 4096: 32}),
}
TRIP = 32  # the elements that a thread takes in one trip of the inner loop


def print_gradients(kernels: dict[str, Code]) -> None:
    """Each thread of a row takes the working path, and repeats its part in the inner loop as V needs."""
    print("| Gradient in bfloat16 | Instructions an element, V = 500 | V = 4096 | In the inner loop alone |")
    print("|---|---|---|---|")
    for title, (name, teams) in GRADIENTS.items():
        end = max(i for i, each in enumerate(kernels[name]) if each.opcode == "EXIT")
        path = working_path(kernels[name][: end + 1])
        loop = max(inner_loops(kernels[name], "STG.E.128"), key=lambda loop: count(loop, "MUFU.EX2"))
        trip = len(set(loop) & set(path))
        rows = [
            (len(path) + trip * (math.ceil(v / (TRIP * team)) - 1)) * team / v for v, team in teams.items()
        ]
        print(f"| {title} | {rows[0]:.1f} | {rows[1]:.1f} | {trip / TRIP:.1f} |")


if __name__ == "__main__":
    compiled = read_kernels(sys.argv[1])
    print_sweeps(compiled)
    print()
    print_gradients(compiled)

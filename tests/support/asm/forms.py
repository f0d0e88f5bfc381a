"""Checks each instruction form's lifted reads, writes and values against unicorn, or else against qemu.

Bits that the IR computes exactly must equal the machine's. For the others, every byte of the state that the
IR says they do not depend on is changed, and they must stay the same on the machine.

Usage: python -m tests.support.asm.forms [ROUNDS]
"""

from __future__ import annotations

import random
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import unicorn

from tests.support.asm import qemu as asm_qemu
from validator.frontends.asm.assembler import assemble
from validator.frontends.asm.elf import read_image
from validator.frontends.asm.emulator import Cpu
from validator.frontends.asm.image import Image
from validator.frontends.asm.lifter import lift_function
from validator.frontends.asm.listing import Function, Listing
from validator.frontends.asm.tables import Tables
from validator.frontends.asm.target import Registers, Target
from validator.frontends.asm.targets import named_target, riscv_float
from validator.frontends.isa import nzcv
from validator.frontends.passes.meanings import Meanings
from validator.frontends.passes.tidy import tidy
from validator.frontends.problem import Reading
from validator.ir import Opaque, Program, Source, interpreter
from validator.ir.cfg import Cfg, lower
from validator.ir.link import link
from validator.ir.program import reads, writes

FORMS = Path(__file__).with_name("listed_forms")
TARGETS = ("aarch64", "thumb", "rv32", "rv64")
PAGE = 4096
PATTERN = random.Random(0).randbytes(PAGE)
"""What every page holds."""
_CODE = 0x10000000
_RETURN = {"AArch64": "ret", "Thumb": "bx lr", "RV32": "ret", "RV64": "ret"}
_ACCESSES = re.compile(r"[\[({]")
_BIT_MANIPULATION = (
    r"ro[lr]|andn|orn|xnor|min|max|sh\dadd|[sz]ext|rev8|pack|clz|ctz|cpop|b(set|clr|inv|ext)|\w+\.uw"
)
_SINGLES = r"f(?![ls]w).*\.[sw]\b"  # unicorn neither checks nor sets the ones above a single
_NOT_IN_UNICORN = {"Thumb": r"v\S*16\b"} | dict.fromkeys(("RV32", "RV64"), f"{_BIT_MANIPULATION}|{_SINGLES}")

State = dict[str, int]


class Effect(NamedTuple):
    registers: State
    """With "memory", the bytes that were written, as one number."""
    written: list[int]
    read: set[int] | None


@dataclass
class Form:
    text: str
    start: int
    end: int
    cfg: Cfg
    in_unicorn: bool

    def __post_init__(self) -> None:
        code = [statement for block in self.cfg.blocks for statement in block.code]
        self.inputs = sorted({name for statement in code for name in reads(statement)})
        self.outputs = {name for statement in code for name in writes(statement)}
        self.exact = not any(isinstance(statement, Opaque) for statement in code)


class _Opaque(dict):
    """Meaning 0 gives all zeros, meaning 1 all ones, and the others hashes."""

    def __init__(self, meaning: int) -> None:
        self.meaning = meaning

    def get(self, key):
        name, position, width, args = key
        seed = self.meaning * 1000 + len(name) * 8 + position
        value = -self.meaning if self.meaning < 2 else interpreter.scramble(seed, width + 9, args) >> 9
        return value & (1 << width) - 1


def _fill(load, address: int) -> int:
    return int.from_bytes((PATTERN[address % PAGE :][:16] + PATTERN[:16])[: load.width // 8], "little")


def interpret(form: Form, state: State, meaning: int = 2) -> tuple[Effect, list]:
    run = interpreter.run(form.cfg, interpreter.Input(state, {}, _Opaque(meaning)), fill=_fill)
    written = sorted(run.written)
    after = {name: run.registers[name] for name in state}
    after["memory"] = int.from_bytes(bytes(run.memory[address] for address in written), "little")
    return Effect(after, written, set(run.initial)), list(run.opaque)


class Unicorn:
    def __init__(self, image: Image, registers: Registers) -> None:
        self.cpu, self.width = Cpu(image.target, registers), image.target.width
        self.engine, self.entry_bit = self.cpu.engine, image.target.emulation.entry_bit
        code = image.labels["form0"].section.data
        self.engine.mem_map(_CODE, len(code) + PAGE - len(code) % PAGE)
        self.engine.mem_write(_CODE, code)
        self.engine.hook_add(unicorn.UC_HOOK_MEM_UNMAPPED, self._map)
        self.engine.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, self._note)
        self.pages: set[int] = set()

    def _map(self, engine, kind, address, size, *rest) -> bool:
        for page in {
            byte % (1 << self.width) // PAGE * PAGE for byte in (address, address + size - 1)
        } - self.pages:
            self.pages.add(page)
            engine.mem_map(page, PAGE)
            engine.mem_write(page, PATTERN)
        return True

    def _note(self, engine, kind, address, size, *rest) -> None:
        span = interpreter.byte_addresses(address, size, self.width)
        (self.written if kind == unicorn.UC_MEM_WRITE else self.read).update(span)

    def run(self, cases: Sequence[tuple[Form, State]]) -> Iterator[Effect]:
        for form, state in cases:
            self.written, self.read = set(), set()
            self.cpu.load(state)
            try:
                self.engine.emu_start(_CODE + form.start | self.entry_bit, _CODE + form.end)
            except unicorn.UcError as error:
                raise AssertionError(f"unicorn cannot run {form.text}: {error}") from None
            after = {name: self.cpu.get(name) for name in state if name not in self.cpu.emulation.absent}
            written = sorted(self.written)
            data = b"".join(self.engine.mem_read(address, 1) for address in written)
            while self.pages:
                self.engine.mem_unmap(self.pages.pop(), PAGE)
            yield Effect({**state, **after, "memory": int.from_bytes(data, "little")}, written, self.read)


class Qemu:
    """One process reads a state, jumps to a form, and writes the state back, over and over.

    The state is a page of memory, then words: the form's number and the registers. sp points at them.
    """

    def __init__(self, target: Target, registers: Registers, forms: Sequence[Form]) -> None:
        self.target, self.registers, self.word = target, registers, target.width // 8
        self.numbers = {form.text: n for n, form in enumerate(forms)}
        self.thumb = target.name == "Thumb"
        self.core = [n for n, bits in registers.widths.items() if re.fullmatch(r"r\d+|lr|[ast]\d+|gp", n)]
        self.core = [name for name in self.core if not (self.thumb and name[0] == "s")]
        self.floats = [name for name in registers.widths if name in riscv_float.NAMES]
        self.size = PAGE + 512
        jump, word = "b.w" if self.thumb else "j", ".word" if self.word == 4 else ".quad"
        stubs = "".join(f"form{n}: {form.text}; {jump} done\n" for n, form in enumerate(forms))
        table = "".join(f"{word} form{n} + {int(self.thumb)}\n" for n in range(len(forms)))
        self.text = (
            f".global main\n.type main, %function\nmain:\n{self._loop()}\n{stubs}"
            f'.data\ntable:\n{table}.section .state, "aw"\nstate: .space {self.size}\n'
        )

    def _loop(self) -> str:
        if self.thumb:
            state = f"ldr r0, =state; ldr r1, ={self.size}"
            return f"""{state}; bl receive; ldr r0, =state + {PAGE}; mov sp, r0
                ldr r0, [sp]; ldr r1, =table; ldr r0, [r1, r0, lsl #2]; str r0, [sp]
                add r0, sp, #72; vldm r0, {{d0-d15}}; ldr r0, [sp, #60]; msr apsr_nzcvqg, r0
                ldr r0, [sp, #64]; vmsr fpscr_nzcvqc, r0; ldr r0, [sp, #68]; vmsr vpr, r0
                add r0, sp, #4; ldm r0, {{r0-r12, lr}}; ldr pc, [sp]
                done: str r0, [sp, #4]; add r0, sp, #8; stm r0, {{r1-r12, lr}}
                mrs r0, apsr; str r0, [sp, #60]; vmrs r0, fpscr; str r0, [sp, #64]
                vmrs r0, p0; str r0, [sp, #68]; add r0, sp, #72; vstm r0, {{d0-d15}}
                {state}; bl send; b main; .ltorg"""
        load, store = ("lw", "sw") if self.word == 4 else ("ld", "sd")
        state = f"la a0, state; li a1, {self.size}"
        places = [f"{name}, {self.word * n}(sp)" for n, name in enumerate(self.core, 1)]
        floats = [f"{name}, {256 + 8 * n}(sp)" for n, name in enumerate(self.floats)]
        return f"""{state}; call receive; la sp, state + {PAGE}
            {"; ".join(f"fld {place}" for place in floats)}
            {load} a0, 0(sp); slli a0, a0, {self.word // 4 + 1}; la a1, table; add a0, a0, a1
            {load} tp, 0(a0); {"; ".join(f"{load} {place}" for place in places)}; jr tp
            done: {"; ".join(f"fsd {place}" for place in floats)}
            {"; ".join(f"{store} {place}" for place in places)}; {state}; call send; j main"""

    def _fields(self) -> Iterator[tuple[str, int]]:
        """Each register, and its lowest bit in the state."""
        yield from ((name, 8 * self.word * n) for n, name in enumerate(self.core, 1))
        yield from ((name, 8 * (256 + 8 * n)) for n, name in enumerate(self.floats))
        if self.thumb:
            words = {"cpsr": 15, "fpscr": 16}
            yield from (
                (name, 32 * words[at] + low) for name, (at, low) in self.target.emulation.flags.items()
            )
            yield "p0", 32 * 17
            for name, bits in self.registers.widths.items():
                if re.fullmatch(r"[sq]\d+", name):
                    yield name, 32 * 18 + bits * int(name[1:])

    @staticmethod
    def _swap_overflow(state: State) -> State:
        return {**state, nzcv.LESS: state[nzcv.LESS] ^ state[nzcv.NEGATIVE]} if nzcv.LESS in state else state

    def run(self, cases: Sequence[tuple[Form, State]]) -> Iterator[Effect]:
        fields, data = list(self._fields()), bytearray()
        for form, state in cases:
            values = self._swap_overflow(state)
            packed = self.numbers[form.text] | sum(values[name] << low for name, low in fields)
            data += PATTERN + packed.to_bytes(self.size - PAGE, "little")
        with tempfile.TemporaryDirectory() as folder:
            (source := Path(folder, "forms.s")).write_text(self.text)
            inputs = [
                *asm_qemu.runtime(self.target, source.parent),
                asm_qemu.compile_file(self.target, source),
            ]
            output = asm_qemu.run(self.target, inputs, bytes(data))
        for n, (form, state) in enumerate(cases):
            record = output[n * self.size : (n + 1) * self.size]
            assert len(record) == self.size, f"qemu cannot run {form.text}"
            packed = int.from_bytes(record[PAGE:], "little")
            after = {name: packed >> low & (1 << self.registers.widths[name]) - 1 for name, low in fields}
            # A store of the byte that was there cannot be seen, so the IR's own stores count as well.
            changed = [] if record[:PAGE] == PATTERN else [k for k in range(PAGE) if record[k] != PATTERN[k]]
            written = sorted({*(asm_qemu.DATA + k for k in changed), *interpret(form, state)[0].written})
            memory = int.from_bytes(bytes(record[address % PAGE] for address in written), "little")
            yield Effect({**state, **self._swap_overflow(after), "memory": memory}, written, None)


def listed(name: str) -> list[str]:
    files = [FORMS / f"{name}.txt", FORMS / f"{name.rstrip('2346') if 'rv' in name else name}.sequences.txt"]
    return [line for file in files for line in file.read_text().splitlines() if line and line[0] != "#"]


def predicated(texts: Sequence[str]) -> list[str]:
    """Helium's integer arithmetic among these forms, each in a VPT block."""
    chosen = filter(re.compile(r"v(?!ld|st|adc|sbc|psel|.*(?:\.f|[;[])).*q\d").match, texts)
    return [re.sub(r"^\w+", r"vpst; \g<0>t", text) for text in chosen]


def lift_forms(target: Target, texts: Sequence[str]) -> tuple[Image, Registers, list[Form]]:
    text = "".join(f"form{n}: {form}; end{n}: {_RETURN[target.name]}\n" for n, form in enumerate(texts))
    source = Source("forms.s", text)
    listing = Listing(image := read_image(source, target, assemble(source, target, Reading())))
    registers, forms = target.registers({"q0", "q1", "q2", "q3", "q4", "q5"}), []  # both layouts are in use
    for n, form in enumerate(texts):
        start = image.labels[f"form{n}"]
        lifted = lift_function(listing, Function((form,), start), registers, Tables(image))
        body = tidy(lifted.body, registers.widths)
        named = {name for statement in body for name in (*reads(statement), *writes(statement))}
        program = Program(
            body, widths={name: lifted.code.widths[name] for name in named}, pointer_width=target.width
        )
        pair = link(program, Program((), pointer_width=target.width))
        if target.meaning and (meanings := Meanings(pair, target.meaning)).names:
            program = meanings.expanded(meanings.names)[0]
        cfg = lower(program, program.widths)
        in_unicorn = lifted.code.emulated and not re.match(_NOT_IN_UNICORN.get(target.name, "$"), form)
        forms.append(Form(form, start.offset, image.labels[f"end{n}"].offset, cfg, in_unicorn))
    return image, registers, forms


def random_state(form: Form, registers: Registers, rng: random.Random) -> State:
    state = {name: rng.getrandbits(bits) for name, bits in registers.widths.items()}
    previous = 0
    for name in form.inputs:
        bits = registers.widths.get(name, 0)
        if 16 < bits <= 64 and form.exact and not _ACCESSES.search(form.text):
            edges = (0, 1, 31, 32, 33, 64, -1, -32, 1 << 31, 1 << bits - 1, (1 << bits - 1) - 1)
            choices = (rng.choice(edges), rng.randrange(-70, 70), state[name], state[name], previous)
            previous = state[name] = rng.choice(choices) % (1 << bits)
        if name in riscv_float.NAMES and ".s" in form.text and rng.random() < 0.9:
            state[name] |= 0xFFFFFFFF << 32
    if form.exact and (sizes := _element_sizes(form.text)):
        for name in form.inputs:
            if registers.widths.get(name, 0) >= 32 and rng.random() < 0.8:
                state[name] = _edgy_lanes(registers.widths[name], rng.choice(sizes), rng)
    if not form.in_unicorn:
        _aim_at_the_page(form, state, registers, rng)
    return state


def _element_sizes(text: str) -> list[int]:
    """Of a vector or DSP instruction that makes no access."""
    if re.match(r"[qsu]\w*(?:8|16|x|d|[bt][bt]|sat|add|sub) (?:r\d|lr)", text) and "[" not in text:
        return [8, 16, 16, 32]
    if re.search(r"[ ,]\[", text) or not re.search(r"\b[qv]\d|^(?:[su]s?q|cm|[su]r?s[hr])\w+ [bhsd]\d", text):
        return []
    helium = map(int, re.findall(r"\bv\w+\.[a-z]?(\d+) .*?q", text))
    return [*helium, *(8 << "bhsd".index(kind) for kind in re.findall(r"(?:\.\d*| )([bhsd])(?:\d|\b)", text))]


def _edgy_lanes(width: int, element: int, rng: random.Random) -> int:
    """Lanes that saturate, round, tie, or suit a shift or a table."""
    top, value = 1 << element - 1, 0
    for low in range(0, width, element):
        near = rng.choice((0, top, top >> element // 2, 1 << element // 2, element, -element))
        choices = (top, near + rng.randrange(-2, 2), rng.randrange(-element, 65), rng.getrandbits(element))
        value |= rng.choice(choices) % (2 * top) << low
    return value % (1 << width)


def _aim_at_the_page(form: Form, state: State, registers: Registers, rng: random.Random) -> None:
    def assign(name: str, value: int) -> None:
        for n, register in enumerate(registers.views[name].registers):
            state[register] = value >> 32 * n & (1 << registers.widths[register]) - 1

    for base, index in re.findall(r"[ ,]\[(\w+)(?:, (q\d))?", form.text):
        middle = [asm_qemu.DATA + 1024 + 8 * rng.randrange(128) for _ in range(4)]
        assign(base, sum(address << 32 * n for n, address in enumerate(middle)))
        if index:
            element = min(32, int(re.findall(r"v(?:ld|st)r\w+\.\D*(\d+)", form.text)[0]))
            offsets = rng.sample(range(0, 256, 8), 128 // element)
            assign(index, sum(offset << element * n for n, offset in enumerate(offsets)))
    if "lstp" in form.text or "le " in form.text:
        state["r0"] = rng.randrange(20)


def _vague_bits(form: Form, state: State) -> State:
    """Of each register, the bits that depend on what the opaque operations mean."""
    first, *others = (
        interpret(form, state, meaning)[0].registers for meaning in range(1 if form.exact else 24)
    )
    vague = dict.fromkeys(first, 0)
    for other in others:
        for name in (*form.outputs & state.keys(), "memory"):
            vague[name] |= first[name] ^ other[name]
    return vague


def _disturbed(form: Form, state: State, vague: State, registers: Registers, rng: random.Random) -> State:
    """Another state, with the same bytes wherever the IR says that the vague bits depend on them."""

    names = [name for name, bits in vague.items() if bits]

    # One meaning is enough unless a single bit, such as a flag or a lane's mask, could hide a change.
    meanings = range(12) if ";" in form.text or nzcv.LESS in form.outputs else (2,)

    def outcome(start: State) -> object:
        runs = [interpret(form, start, meaning) for meaning in meanings]
        return [(used, e.written, [e.registers[name] & vague[name] for name in names]) for e, used in runs]

    expected = outcome(state)
    other = {name: rng.getrandbits(bits) for name, bits in registers.widths.items()}
    other.update({name: state[name] for name in form.inputs if name in state})

    def disturb(name: str, low: int, width: int) -> None:
        flipped = {**other, name: other[name] ^ (rng.getrandbits(width) | 1) << low}
        if outcome(flipped) == expected:
            other[name] = flipped[name]
        elif width > 8:
            disturb(name, low, width // 2)
            disturb(name, low + width // 2, width // 2)

    addressing = {
        name for operand in re.findall(r"[ ,]\[[^]]*\]", form.text) for name in re.findall(r"\w+", operand)
    }
    fixed = {
        register
        for name in addressing & registers.views.keys()
        for register in registers.views[name].registers
    }
    for name in form.inputs:
        if name in state and name not in fixed:
            disturb(name, 0, registers.widths[name])
    return other


def mismatches(
    name: str, texts: Sequence[str], in_unicorn: bool, rounds: int = 1
) -> tuple[list[Form], list[str]]:
    """The forms that unicorn can run, or the others, and what is wrong with them."""
    target, rng = named_target(name), random.Random(rounds)
    image, registers, forms = lift_forms(target, texts)
    forms = [form for form in forms if form.in_unicorn == in_unicorn]
    cases, vagueness = [], []
    for form in forms:
        repeats = 8 if ";" in form.text else 3 if form.exact and not _ACCESSES.search(form.text) else 1
        for _ in range(rounds * repeats):
            state = random_state(form, registers, rng)
            vague = _vague_bits(form, state)
            cases.append((form, state))
            vagueness.append((vague, False))
            if any(vague.values()):
                cases.append((form, _disturbed(form, state, vague, registers, rng)))
                vagueness.append((vague, True))
    machine = Unicorn(image, registers) if in_unicorn else Qemu(target, registers, forms)
    wrong, previous = {}, {}
    for (form, state), (vague, disturbed), real in zip(cases, vagueness, machine.run(cases), strict=True):
        if disturbed:
            if bad := [n for n, bits in vague.items() if (real.registers[n] ^ previous[n]) & bits]:
                wrong[form.text] = f"{bad[0]} depends on more than the IR reads"
            continue
        ours, previous = interpret(form, state)[0], real.registers
        if ours.written != real.written or real.read not in (None, ours.read):
            wrong[form.text] = "it touches other bytes"
        elif bad := [n for n, bits in vague.items() if (real.registers[n] ^ ours.registers[n]) & ~bits]:
            wrong[form.text] = f"{bad[0]} is {real.registers[bad[0]]:#x}, not {ours.registers[bad[0]]:#x}"
    return forms, [f"{text}: {what}" for text, what in wrong.items()]


def main(rounds: int) -> None:
    print("| Target | Checked against | Forms | Exact | Mismatches |\n| --- | --- | --: | --: | --: |")
    problems = []
    for name in TARGETS:
        for in_unicorn in (True, False)[: 1 if name == "aarch64" else 2]:
            forms, wrong = mismatches(name, listed(name) + predicated(listed(name)), in_unicorn, rounds)
            exact, machine = sum(form.exact for form in forms), "unicorn" if in_unicorn else "qemu"
            print(f"| {named_target(name).name} | {machine} | {len(forms):,} | {exact:,} | {len(wrong)} |")
            problems += wrong
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main(int((*sys.argv, 2)[1]))

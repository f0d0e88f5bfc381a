"""Thumb on Cortex-M: its registers, and its integer, DSP, memory and branch instructions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

from validator.frontends.asm.builder import AsmBuilder, number
from validator.frontends.asm.sections import Instruction
from validator.frontends.asm.target import Abi, Emulation, Handler, Registers, Target, Unsupported, View
from validator.frontends.asm.targets import arm_common, helium, meanings, thumb_memory
from validator.frontends.asm.targets.arm_common import NAMED_TWICE
from validator.frontends.asm.targets.common import each, nothing, opaque
from validator.frontends.isa import arm, nzcv
from validator.frontends.isa.bits import Formula, join
from validator.frontends.isa.thumb import Flexible, multiply_long, process

_GE = "flags_ge"
_CORE = [*(f"r{n}" for n in range(13)), "sp", "lr"]
_ALIASES = {"r13": "sp", "r14": "lr", "sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12"}


def _registers(operands: set[str]) -> Registers:
    """A q register is one IR register, unless the code uses it only in parts, or names its s registers."""
    named = set(re.findall(r"\b[qs]\d+", " ".join(operands)))
    whole = [n for n in range(8) if f"q{n}" in named and named.isdisjoint(f"s{4 * n + k}" for k in range(4))]
    return _layout(tuple(whole))


@cache
def _layout(whole: tuple[int, ...]) -> Registers:
    widths = {**dict.fromkeys(_CORE, 32), **nzcv.WIDTHS, _GE: 4, **helium.STATUS_WIDTHS}
    views = {"zr": View((), 0, 32), **{alias: View((name,), 0, 32) for alias, name in _ALIASES.items()}}
    for n in range(8):
        widths.update({f"q{n}": 128} if n in whole else {f"s{4 * n + k}": 32 for k in range(4)})
    for kind, words in (("s", 1), ("d", 2), ("q", 4)):
        for n, first in enumerate(range(0, 32, words)):
            if first // 4 in whole:
                views[f"{kind}{n}"] = View((f"q{first // 4}",), first % 4 * 32, words * 32)
            else:
                views[f"{kind}{n}"] = View(tuple(f"s{first + k}" for k in range(words)), 0, words * 32)
    return Registers.of(widths, views)


# Data processing


def _flexible(code: AsmBuilder, operands: Sequence[str]) -> tuple[Sequence[str], Flexible]:
    """The operands before the flexible one, and that one."""
    kind, _, amount = operands[-1].partition(" ")
    if amount or kind == "rrx":
        return operands[:-2], Flexible(code.value(operands[-2]), kind, number(amount or "0"))
    return operands[:-1], Flexible(code.value(operands[-1]))


def _data(name: str) -> Handler:
    def handler(code: AsmBuilder, *operands: str) -> None:
        registers, second = _flexible(code, operands)
        result = process(name, code.read(registers[-1]), second)
        if name not in arm.COMPARES:
            code.write(registers[0], result)

    return handler


def _shift(kind: str, move: str) -> Handler:
    def handler(code: AsmBuilder, *operands: str) -> None:
        *registers, last = (*operands, "#0") if kind == "rrx" else operands
        value, amount = code.read(registers[-1]), number(last) if last.startswith("#") else code.read(last)
        code.write(registers[0], process(move, value, Flexible(value, kind, amount)))

    return handler


def _move(code: AsmBuilder, dest: str, *source: str) -> None:
    thumb_memory.assign(code, dest, _flexible(code, source)[1].shifted())


def _move_half(code: AsmBuilder, dest: str, half: str) -> None:
    top, value = code.instruction.mnemonic == "movt", code.constant(number(half), 16)
    location = code.relocation("high" if top else "low")
    if location is None:
        code.write(dest, code.read(dest).insert(16, value) if top else value)
        return
    location = location.plus(int(value.value))
    if top:
        code.write(dest, (code.read(dest) & 0xFFFF) + code.high_bits(location, dest))
    else:
        code.write(dest, code.low_bits(location, dest))


def _multiply_and_test(code: AsmBuilder, dest: str, first: str, second: str) -> None:
    product = code.read(first) * code.read(second)
    code.write(dest, nzcv.tested(product, code.bits(nzcv.CARRY), nzcv.overflow(code)))


def _long(formula: Formula) -> Handler:
    """The first two operands are the halves of a 64-bit value. The formula gets them after the others."""

    def handler(code: AsmBuilder, low: str, high: str, *sources: str) -> None:
        if low == high:
            raise Unsupported(NAMED_TWICE)
        result = formula(*map(code.value, (*sources, low, high)))
        for name, half in zip((low, high), result.split(32), strict=True):
            code.write(name, half)

    return handler


def _long_shift(forward: str, backward: str) -> Handler:
    """The amount is a signed byte."""
    return _long(lambda n, *old: join(old).shift_either_way(forward, backward, n.zext(8).sext(64)))


def _extend(code: AsmBuilder, *operands: str) -> None:
    (dest, *addend), source = _flexible(code, operands)
    value = arm.modified(source.shifted(), code.instruction.mnemonic.replace("xta", "xt"), 0, 32)
    code.write(dest, code.read(addend[0]) + value if addend else value)


def _pack(code: AsmBuilder, dest: str, first: str, *second: str) -> None:
    top, bottom = code.read(first), _flexible(code, second)[1].shifted()
    if code.instruction.mnemonic == "pkhbt":
        top, bottom = bottom, top
    code.write(dest, join([bottom.field(0, 16), top.field(16, 16)]))


def _parallel_with_flags(code: AsmBuilder, dest: str, *sources: str) -> None:
    args = [code.read(source) for source in sources]
    code.write(dest, code.function(code.form(), 32, *args))
    code.write(_GE, code.function(f"{code.form()} (ge)", 4, *args))


def _halfword_product(code: AsmBuilder, dest: str, first: str, second: str, *addend: str) -> None:
    """Reads only the halves that it uses, since code packs unrelated values into the others."""
    halves = {"b": (0, 16), "t": (16, 16), "w": (0, 32)}
    name = code.instruction.mnemonic
    factors = [
        code.read(source, *halves[half]) for source, half in zip((first, second), name[-2:], strict=True)
    ]
    product = code.function("smulw" if name[-2] == "w" else "smulxy", 32, *factors)
    code.write(dest, product + code.read(addend[0]) if addend else product)


def _address(code: AsmBuilder, dest: str, distance: str) -> None:
    code.write(dest, code.address_of(thumb_memory.beside_pc(code, number(distance)), dest))


# Control


def _branch(condition: str) -> Handler:
    return lambda code, target: code.jump(target, nzcv.holds(code, condition))


def _link_up(run: list[Instruction]) -> None:
    """Moves the condition of each instruction in an IT or VPT block from its mnemonic to its predicate."""
    waiting: list[tuple[str, str]] = []
    for instruction in run:
        name = instruction.mnemonic
        if waiting:
            ending, instruction.predicate = waiting.pop(0)
            understood = name.endswith(ending) and not re.fullmatch(
                r"(it|vps?t)[te]*", name[: -len(ending) or None]
            )
            instruction.mnemonic = name.removesuffix(ending) if understood else ""
        elif block := re.fullmatch(r"(i|vps|vp)(t[te]*)", name):
            instruction.mnemonic, letters = block[1] + "t", block[2]
            if block[1] == "i" and instruction.operands[0] in nzcv.CONDITIONS[:14]:
                first = instruction.operands[0]
                conditions = {"t": first, "e": nzcv.CONDITIONS[nzcv.CONDITIONS.index(first) ^ 1]}
                waiting = [(conditions[letter], conditions[letter]) for letter in letters]
            elif block[1] == "i":
                instruction.mnemonic = ""
            else:
                changes = zip("t" + letters, letters, strict=False)
                waiting = [
                    (now, helium.SAME_LANES if now == was else helium.OTHER_LANES) for was, now in changes
                ]
    if waiting:
        run[-1].mnemonic = ""


def _predicated(code: AsmBuilder, predicate: str) -> None:
    if predicate in nzcv.CONDITIONS:
        code.guard = nzcv.holds(code, predicate).register()
    else:
        helium.predicated(code, predicate)


_PARALLEL = ("add16", "add8", "sub16", "sub8", "asx", "sax")
ARMV7M: dict[str, Handler] = {
    **arm_common.INTEGER,
    **arm_common.formulas("mla mls revsh"),
    **thumb_memory.INSTRUCTIONS,
    **{name + s: _data(name + s) for name in arm.LOGIC if name != "eon" for s in ("", "s")},
    **{name: _data(name) for name in (*arm.ARITHMETIC, *arm.COMPARES)},
    **{kind + s: _shift(kind, "mov" + s) for kind in (*arm.SHIFTS, "rrx") for s in ("", "s")},
    **{name: _long(partial(multiply_long, name)) for name in ("smull", "umull", "smlal", "umlal", "umaal")},
    "addw": _data("add"),
    "subw": _data("sub"),
    "mov": _move,
    **each("movw movt", _move_half),
    "muls": _multiply_and_test,
    **each("sxtb sxth uxtb uxth sxtab sxtah uxtab uxtah", _extend),
    **each("pkhbt pkhtb", _pack),
    **{kind + a + b: _halfword_product for kind in ("smul", "smla") for a in "btw" for b in "bt"},
    **{sign + name: _parallel_with_flags for sign in "su" for name in _PARALLEL},
    **{kind + name: opaque() for kind in ("q", "sh", "uq", "uh") for name in _PARALLEL},
    "sel": lambda code, dest, a, b: code.write(dest, code.function("sel", 32, *map(code.read, (a, b, _GE)))),
    **each(
        """qadd qsub qdadd qdsub ssat usat ssat16 usat16 sxtb16 uxtb16 sxtab16 uxtab16 usad8 usada8 smuad
        smuadx smusd smusdx smlad smladx smlsd smlsdx smmul smmulr smmla smmlar smmls smmlsr""",
        opaque(),
    ),
    **each("smlalbb smlalbt smlaltb smlaltt smlald smlaldx smlsld smlsldx", opaque("xx")),
    "adr": _address,
    "b": AsmBuilder.jump,
    **{f"b{condition}": _branch(condition) for condition in nzcv.CONDITIONS[:14]},
    "bx": AsmBuilder.jump_through,
    "blx": AsmBuilder.call_through,
    **each("it nop pld pli", nothing),
}
ARMV81M: dict[str, Handler] = {
    **arm_common.SELECTS,
    "lsll": _long_shift("shl", "lshr"),
    "asrl": _long_shift("ashr", "shl"),
    "lsrl": _long_shift("lshr", "shl"),
    **each("sqshl uqshl srshr urshr sqrshr uqrshl", opaque("x")),
    **each("sqshll uqshll srshrl urshrl sqrshrl uqrshll", opaque("xx")),
    **helium.LOOPS,
}


def _handler(instruction: Instruction) -> Handler | None:
    name = instruction.mnemonic
    vector = name in ("vpst", "vpnot", "vctp") or any(
        "q" in text and text != "eq" for text in instruction.operands
    )
    if name.startswith("v") and vector:
        return helium.beyond_unicorn(helium.VECTOR.get(name))
    if instruction.predicate in (helium.SAME_LANES, helium.OTHER_LANES):
        return None
    return ARMV7M.get(name) or helium.FLOATING.get(name) or helium.beyond_unicorn(ARMV81M.get(name))


_ARMV7M_CPUS = ("cortex-m3", "cortex-m4+nofp", "cortex-m4", "cortex-m7")
_HELIUM_CPUS = ("cortex-m55+nomve.fp", "cortex-m55")
THUMB = Target(
    name="Thumb",
    width=32,
    clang=(
        "--target=thumbv8.1m.main-none-eabihf",
        "-march=armv8.1-m.main+mve.fp+fp.dp",
        "-mimplicit-it=always",
    ),
    capstone=("CS_ARCH_ARM", "CS_OPT_SYNTAX_DEFAULT", "CS_MODE_THUMB", "CS_MODE_MCLASS", "CS_MODE_V8"),
    relocations={2: "word", **dict.fromkeys((10, 30, 51, 53, 54, 102, 103), "whole"), 47: "low", 48: "high"},
    registers=_registers,
    abi=Abi(
        link="lr",
        arguments=("r0", "r1", "r2", "r3", "q0", "q1", "q2", "q3"),
        results=("r0", "r1", "q0", "q1", "q2", "q3"),
        preserved=(*(f"r{n}" for n in range(4, 12)), "q4", "q5", "q6", "q7"),
        sp_at_calls=8,
        sp_unit=4,
        veneer=("r12", *nzcv.FLAGS),
    ),
    handler=_handler,
    # An A-profile core runs the same Thumb code, and has no system addresses in its memory map.
    emulation=Emulation(
        "UC_ARCH_ARM",
        "UC_MODE_THUMB",
        "UC_CPU_ARM_MAX",
        "UC_ARM_REG_",
        {**arm_common.status_flags("cpsr"), _GE: ("cpsr", 16), helium.FP_FLAGS: ("fpscr", 28)},
        {"fpexc": 1 << 30},
        entry_bit=1,
        absent=(helium.MASK,),
    ),
    cpus=(*_ARMV7M_CPUS, "cortex-m33", *_HELIUM_CPUS, "cortex-m0"),
    cpu_names=r"cortex-m\d|armv[678][\w.]*-m",
    cpu_options=("", "+nofp", "+mve.fp"),
    meaning=meanings.of_thumb,
    rounds=r"v\S*\.f\d",
    ignored_text=(
        r"\.w(?<=[a-z0-9]..)(?=[ \t]+[\w{\\])",
        r"(?<=vand|veor|vorn)\.[isu]?64\b",
        r"#(?:(?<==#)|(?<== #))",
    ),
    comment=r"(?<!\\)@",
    symbolic={"r": range(13), "q": range(8)},
    link_up=_link_up,
    predicated=_predicated,
)
ALIASES = {
    **dict.fromkeys(("thumb", "arm"), THUMB),
    **dict.fromkeys(("armv7m", "armv7em"), replace(THUMB, cpus=_ARMV7M_CPUS)),
    **dict.fromkeys(("armv81m", "helium", "mve"), replace(THUMB, cpus=_HELIUM_CPUS)),
}
"""What `--arch` may call it."""

"""AArch64: its registers, and its integer, memory and branch instructions."""

from __future__ import annotations

import re
from collections.abc import Sequence

from validator.frontends.asm.builder import AsmBuilder, number
from validator.frontends.asm.sections import Instruction
from validator.frontends.asm.target import Abi, Emulation, Handler, Registers, Target, Unsupported, View
from validator.frontends.asm.targets import arm_common, meanings, neon
from validator.frontends.asm.targets.common import computes, each, nothing, opaque
from validator.frontends.isa import arm, nzcv
from validator.frontends.isa.bits import Bits, Formula

_EVERYTHING = "armv9.2-a+aes+sha2+sha3+sm4+fp16+fp16fml"
_VECTOR = re.compile(r"\{|[bhsdqv]\d")
_REGISTERS = Registers.of(
    {f"x{n}": 64 for n in range(31)} | {"sp": 64} | {f"v{n}": 128 for n in range(32)} | nzcv.WIDTHS,
    {
        **{f"w{n}": View((f"x{n}",), 0, 32) for n in range(31)},
        **{f"{kind}{n}": View((f"v{n}",), 0, bits) for kind, bits in neon.SIZES.items() for n in range(32)},
        "wsp": View(("sp",), 0, 32),
        "fp": View(("x29",), 0, 64),
        "lr": View(("x30",), 0, 64),
        "xzr": View((), 0, 64),
        "wzr": View((), 0, 32),
    },
)


def _flexible(code: AsmBuilder, operand: str, modifier: str = "lsl", *, width: int = 64) -> Bits:
    """An immediate or a register, perhaps extended, perhaps shifted."""
    kind, _, amount = modifier.partition(" ")
    return arm.modified(code.value(operand, width), kind, number(amount or "0"), width)


def _data(name: str) -> Handler:
    def handler(code: AsmBuilder, dest: str, first: str, *rest: str) -> None:
        width = code.size(dest)
        location = code.relocation("low") if name == "add" and width == 64 else None
        second = code.low_bits(location, dest) if location else _flexible(code, *rest, width=width)
        code.write(dest, arm.AARCH64_DATA[name](code.read(first), second))

    return handler


def _with_zero(position: int, handler: Handler) -> Handler:
    """An alias, which leaves out the zero register that stands at this position."""

    def alias(code: AsmBuilder, *operands: str) -> None:
        zero = "wzr" if code.size(operands[0]) == 32 else "xzr"
        handler(code, *operands[:position], zero, *operands[position:])

    return alias


def _conditional_compare(compare: Formula) -> Handler:
    return lambda code, a, b, flags, condition: nzcv.compare_if(
        condition, compare, code.read(a), code.value(b, code.size(a)), number(flags)
    )


def _move_keeping(code: AsmBuilder, dest: str, half: str, shift: str = "lsl #0") -> None:
    code.write(dest, code.read(dest).insert(number(shift[4:]), code.constant(number(half), 16)))


def _extract(code: AsmBuilder, dest: str, high: str, low: str, position: str) -> None:
    code.write(dest, arm.FORMULAS["extr"](code.read(high), code.read(low), number(position)))


def _extend(code: AsmBuilder, dest: str, source: str) -> None:
    code.write(dest, _flexible(code, source, code.instruction.mnemonic, width=code.size(dest)))


def _page(code: AsmBuilder, dest: str, _: str) -> None:
    location = code.relocation("high", "got_high")
    if location is None:
        raise Unsupported("it names no symbol")
    code.write(dest, code.high_bits(location, dest))


def _place(code: AsmBuilder, names: Sequence[str], address: Sequence[str], loads: bool) -> tuple[Bits, int]:
    arm_common.refuse_overlap(code, names, address, loads)
    base, offset = arm_common.indexed(code, _flexible, *address)
    location = code.relocation("low")
    return base + code.low_bits(location) if location else base, offset


def _load(count: int = 1, bits: int = 0, signed: bool = False) -> Handler:
    def handler(code: AsmBuilder, *operands: str) -> None:
        names, rest = operands[:count], operands[count:]
        width = bits or code.size(names[0])
        if not rest[0].startswith("["):
            values = [code.literal(code.resolve(number(rest[0])), width, names[0])]
        elif width == 64 and names[0][0] == "x" and (location := code.relocation("got_low")):
            values = [code.read(rest[0][1:-1]) + code.low_bits(location, names[0], got=True)]
        else:
            base, offset = _place(code, names, rest, True)
            values = [code.fetch(width, base, offset + n * width // 8) for n in range(count)]
        for name, value in zip(names, values, strict=True):
            code.write(name, value.resize(code.size(name), signed))

    return handler


def _store(count: int = 1, bits: int = 0) -> Handler:
    def handler(code: AsmBuilder, *operands: str) -> None:
        base, offset = _place(code, operands[:count], operands[count:], False)
        for n, name in enumerate(operands[:count]):
            value = code.read(name, 0, bits)
            code.put(value, base, offset + n * value.width // 8)

    return handler


def _branch(code: AsmBuilder, target: str) -> None:
    condition = code.instruction.suffix
    code.jump(target, nzcv.holds(code, condition) if condition else None)


def _test_bit(wanted: int) -> Handler:
    return lambda code, name, bit, target: code.jump(
        target, code.read(name, number(bit), 1).test("eq", wanted)
    )


def _hint(code: AsmBuilder, which: str) -> None:
    if number(which) not in (32, 34, 36, 38):  # the forms of bti
        raise Unsupported("this hint is not modelled")


def _shift(opcode: str) -> Handler:
    return computes(lambda a, n: a.shift(opcode, n.value if isinstance(n.value, int) else n))


_FROM_ZERO = {"neg": "sub", "negs": "subs", "ngc": "sbc", "ngcs": "sbcs"}
_FROM_ZERO |= {"mov": "mov", "movz": "mov", "mvn": "mvn", "movn": "mvn"}
_PRODUCTS = {"mneg": "msub", "smull": "smaddl", "umull": "umaddl", "smnegl": "smsubl", "umnegl": "umsubl"}
MEMORY: dict[str, Handler] = {
    **each("ldr ldur", _load()),
    **each("ldrb ldurb", _load(1, 8)),
    **each("ldrh ldurh", _load(1, 16)),
    **each("ldrsb ldursb", _load(1, 8, True)),
    **each("ldrsh ldursh", _load(1, 16, True)),
    **each("ldrsw ldursw", _load(1, 32, True)),
    **each("ldp ldnp", _load(2)),
    "ldpsw": _load(2, 32, True),
    **each("str stur", _store()),
    **each("strb sturb", _store(1, 8)),
    **each("strh sturh", _store(1, 16)),
    **each("stp stnp", _store(2)),
}
SCALAR: dict[str, Handler] = {
    **MEMORY,
    **arm_common.INTEGER,
    **arm_common.SELECTS,
    **arm_common.formulas("madd msub smaddl umaddl smsubl umsubl smulh umulh rev32"),
    **{name: arm_common.field(name) for name in arm.FIELDS},
    **{name: _shift(opcode) for name, opcode in arm.SHIFTS.items()},
    **each("sxtb sxth sxtw uxtb uxth", _extend),
    **{name: _data(name) for name in arm.AARCH64_DATA if not name.startswith("rsb")},
    **{alias: _with_zero(0, _data(arm.COMPARES[alias])) for alias in ("cmp", "cmn", "tst")},
    **{alias: _with_zero(1, _data(name)) for alias, name in _FROM_ZERO.items()},
    **{alias: _with_zero(3, computes(arm.FORMULAS[name])) for alias, name in _PRODUCTS.items()},
    "movk": _move_keeping,
    "ccmp": _conditional_compare(nzcv.subtract),
    "ccmn": _conditional_compare(nzcv.add),
    "extr": _extract,
    **each("cls crc32b crc32h crc32w crc32x crc32cb crc32ch crc32cw crc32cx", opaque()),
    "adr": lambda code, dest, at: code.write(dest, code.address_of(code.resolve(number(at)), dest)),
    "adrp": _page,
    "b": _branch,
    "tbz": _test_bit(0),
    "tbnz": _test_bit(1),
    "ret": lambda code, name="x30": code.leave(code.read(name)),
    "br": AsmBuilder.jump_through,
    "blr": AsmBuilder.call_through,
    **each("nop bti prfm prfum", nothing),
    "hint": _hint,
}
VECTOR = {**MEMORY, **neon.INSTRUCTIONS}


def _handler(instruction: Instruction) -> Handler | None:
    return (VECTOR if any(map(_VECTOR.match, instruction.operands)) else SCALAR).get(instruction.mnemonic)


AARCH64 = Target(
    name="AArch64",
    width=64,
    clang=("--target=aarch64-linux-gnu", "-fPIE", f"-march={_EVERYTHING}"),
    capstone=("CS_ARCH_AARCH64", "CS_OPT_SYNTAX_DEFAULT", "CS_MODE_ARM"),
    relocations={
        257: "word",
        **dict.fromkeys((273, 274, 279, 280, 282, 283), "whole"),
        **dict.fromkeys((275, 276), "high"),
        **dict.fromkeys((277, 278, 284, 285, 286, 299), "low"),
        311: "got_high",
        312: "got_low",
    },
    registers=lambda operands: _REGISTERS,
    abi=Abi(
        link="x30",
        arguments=(*(f"x{n}" for n in range(9)), *(f"v{n}" for n in range(8))),
        results=("x0", "x1", "v0", "v1", "v2", "v3"),
        preserved=(*(f"x{n}" for n in range(19, 30)), *(f"d{n}" for n in range(8, 16))),
        sp_at_calls=16,
        sp_unit=16,
        veneer=("x16", "x17", *nzcv.FLAGS),
        variant_preserved=tuple(f"v{n}" for n in range(8, 24)),
    ),
    handler=_handler,
    emulation=Emulation(
        "UC_ARCH_ARM64", "UC_MODE_ARM", "UC_CPU_ARM64_MAX", "UC_ARM64_REG_", arm_common.status_flags("nzcv")
    ),
    cpus=("armv8-a", "armv8-a+crypto", "armv8.2-a+crypto+dotprod+fp16", "armv8.4-a+crypto+fp16", _EVERYTHING),
    cpu_names=r"armv[89](?:\.\d)?-a|cortex-[ax]|neoverse-|apple-|generic",
    cpu_options=("", "+aes+sha2+sha3+sm4+dotprod+fp16"),
    instruction_alignment=4,
    rounds=r"b?f(?!mov)|[su]cvtf",
    writes_clear=True,
    symbolic={"xw": range(29), "vqdshb": range(32)},
    meaning=meanings.of_neon,
    ignored_text=(r"(?<=\.)(?:16(?=b\[)|8(?=[bh]\[)|4(?=[hs]\[)|2(?=[sd]\[))",),  # as in v0.8h[1]
)

"""RV32 and RV64: the base integer set, multiplication, floating point, and the usual bit manipulation."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise

from validator.frontends.asm.builder import AsmBuilder, number
from validator.frontends.asm.sections import Instruction, Location
from validator.frontends.asm.target import Abi, Emulation, Handler, Registers, Target, Unsupported, View
from validator.frontends.asm.targets import riscv_float
from validator.frontends.asm.targets.common import computes, each, opaque
from validator.frontends.isa import riscv
from validator.frontends.isa.bits import Bits

_NAMES = [
    *("zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1"),
    *(f"a{n}" for n in range(8)),
    *(f"s{n}" for n in range(2, 12)),
    *(f"t{n}" for n in range(3, 7)),
]


def _registers(width: int) -> Registers:
    views = {f"x{n}": View((name,) if n else (), 0, width) for n, name in enumerate(_NAMES)}
    views |= {f"f{n}": View((name,), 0, 64) for n, name in enumerate(riscv_float.NAMES)}
    views |= {f"{name}_single": View((name,), 0, 32) for name in riscv_float.NAMES}
    widths = dict.fromkeys(_NAMES[1:], width) | dict.fromkeys(riscv_float.NAMES, 64)
    return Registers.of(widths, {**views, "zero": views["x0"], "fp": views["x8"]})


def without_doubles(target: Target) -> Target:
    """With F alone, a function keeps only the low halves of the floating-point registers."""
    kept = tuple(f"{name}_single" if name in riscv_float.NAMES else name for name in target.abi.preserved)
    return replace(target, abi=target.abi._replace(preserved=kept))


def _low_bits(code: AsmBuilder, dest: str = "", got: bool = False) -> Bits | None:
    """%pcrel_lo names an auipc, which names the symbol. The bits fit that auipc's and no other's."""
    pair = code.relocation("low_of_pair")
    if pair is None:
        location = None if got else code.relocation("low")
        return code.low_bits(location, dest) if location else None
    high = pair.section.references.get(pair.offset)
    if got and high and high.part == "pc_high":
        return None
    if high is None or high.part != ("got_high" if got else "pc_high"):
        raise Unsupported("its relocation is not modelled")
    return code.low_bits(high.location, dest, got, pair)


def _add_immediate(code: AsmBuilder, dest: str, source: str, immediate: str) -> None:
    code.write(dest, code.read(source) + (_low_bits(code, dest) or number(immediate)))


def _load_upper(code: AsmBuilder, dest: str, immediate: str) -> None:
    location, upper = code.relocation("high"), code.constant(riscv.upper(number(immediate)))
    code.write(dest, code.high_bits(location, dest) if location else upper)


def _add_upper_to_pc(code: AsmBuilder, dest: str, immediate: str, low: str | None = None) -> None:
    if location := code.relocation("pc_high", "got_high"):
        code.write(dest, code.high_bits(location, dest, code.here))
    elif low is None or code.instruction.reference:
        raise Unsupported("it names no symbol")
    else:
        location = code.here.plus(riscv.upper(number(immediate)) + number(low))
        code.write(dest, code.address_of(location, dest, -number(low)))


def _far_jump(code: AsmBuilder, scratch: str, immediate: str, link: str, low: str) -> None:
    """An auipc and the jalr after it."""
    target = code.resolve(code.here.offset + riscv.upper(number(immediate)) + number(low))
    if scratch != link:
        code.write(scratch, code.function("address of a far jump", code.width))
    _jump(code, link, target)


def _jump(code: AsmBuilder, link: str, target: str | Location) -> None:
    if link not in ("zero", "ra"):
        raise Unsupported("a call that links through this register is not modelled")
    (code.jump if link == "zero" else code.call)(target)


def _jump_to_register(code: AsmBuilder, link: str, target: str) -> None:
    base, offset = _place(code, target)
    name = target.rstrip(")").partition("(")[2]
    if link in ("zero", "ra") and (base.value,) == code.view(name).registers and not offset:
        (code.jump_through if link == "zero" else code.call_through)(name)
    elif link == "zero":
        code.leave(base + offset)
    else:
        raise Unsupported("this indirect call is not modelled")


def _place(code: AsmBuilder, memory: str) -> tuple[Bits, int]:
    offset, name = memory.rstrip(")").split("(")
    return code.read(name) + (_low_bits(code) or 0), number(offset)


def _load(bits: int, signed: bool) -> Handler:
    def handler(code: AsmBuilder, dest: str, memory: str) -> None:
        if bits == code.width and (low := _low_bits(code, dest, got=True)):
            code.write(dest, code.read(memory[2:-1]) + low)
        else:
            code.alignment = bits // 8
            code.write(dest, code.fetch(bits, *_place(code, memory)).resize(code.width, signed))

    return handler


def _store(bits: int) -> Handler:
    def handler(code: AsmBuilder, source: str, memory: str) -> None:
        code.alignment = bits // 8  # a core is free to trap on a misaligned access
        code.put(code.read(source, 0, bits), *_place(code, memory))

    return handler


def _branch(opcode: str) -> Handler:
    return lambda code, a, b, target: code.jump(target, code.read(a).test(opcode, code.read(b)))


def _link_up(run: list[Instruction]) -> None:
    """The assembler resolves an auipc to a label in its own section, leaving the rest to what follows."""
    for instruction in run:
        if instruction.suffix:
            instruction.mnemonic += f".{instruction.suffix}"
    for first, second in pairwise(run):
        if first.mnemonic != "auipc" or not second.operands:
            continue
        register, (low, _, base) = first.operands[0], second.operands[-1].partition("(")
        if second.mnemonic == "jalr" and base == f"{register})":
            first.mnemonic, first.size = "auipc jalr", first.size + second.size
            first.operands += [second.operands[0], low]
        elif base == f"{register})" or (second.mnemonic == "addi" and second.operands[1] == register):
            first.operands.append(low)


INSTRUCTIONS: dict[str, Handler] = {
    **{name: computes(formula) for name, formula in riscv.FORMULAS.items()},
    "addi": _add_immediate,
    **each("clz ctz cpop clzw ctzw cpopw", opaque()),
    "lui": _load_upper,
    "auipc": _add_upper_to_pc,
    "auipc jalr": _far_jump,
    **{f"l{kind}": _load(8 << n, True) for n, kind in enumerate("bhwd")},
    **{f"l{kind}u": _load(8 << n, False) for n, kind in enumerate("bhw")},
    **{f"s{kind}": _store(8 << n) for n, kind in enumerate("bhwd")},
    **{f"b{name}": _branch(opcode) for name, opcode in riscv.CONDITIONS.items()},
    **riscv_float.instructions(_place),
    "jal": _jump,
    "jalr": _jump_to_register,
}


def _target(width: int) -> Target:
    registers = _registers(width)
    return Target(
        name=f"RV{width}",
        width=width,
        clang=(
            f"--target=riscv{width}-none-elf",
            f"-march=rv{width}gv_zba_zbb_zbs_zbkb",
            "-mno-relax",
            "-fno-pic",
        ),
        capstone=(
            *("CS_ARCH_RISCV", "CS_OPT_SYNTAX_UNCOMPRESSED_REAL", f"CS_MODE_RISCV{width}"),
            *(f"CS_MODE_RISCV_{extension}" for extension in ("C", "FD", "V", "ZBA", "ZBB", "ZBS", "ZBKB")),
        ),
        relocations={
            width // 32: "word",
            **dict.fromkeys((16, 17, 18, 19, 44, 45), "whole"),
            23: "pc_high",
            26: "high",
            20: "got_high",
            **dict.fromkeys((24, 25), "low_of_pair"),
            **dict.fromkeys((27, 28), "low"),
        },
        registers=lambda operands: registers,
        abi=Abi(
            link="ra",
            arguments=tuple(f"{kind}{n}" for kind in ("a", "fa") for n in range(8)),
            results=("a0", "a1", "fa0", "fa1"),
            preserved=("gp", "tp", *(f"{kind}{n}" for kind in ("s", "fs") for n in range(12))),
            sp_at_calls=16,
            sp_unit=4,
            veneer=tuple(f"t{n}" for n in range(7)),
            far_veneers=False,
            fixed=("gp", "tp"),
            relaxes=True,
        ),
        handler=lambda instruction: INSTRUCTIONS.get(instruction.mnemonic),
        emulation=Emulation(
            "UC_ARCH_RISCV",
            f"UC_MODE_RISCV{width}",
            f"UC_CPU_RISCV{width}_ANY",
            "UC_RISCV_REG_",
            setup={"mstatus": 3 << 13},  # turns floating point on
        ),
        cpus=tuple(
            f"rv{width}{letters}" for letters in ("i", "imac", "gc", "gc_zba_zbb", "gcv_zba_zbb_zbs_zbkb")
        ),
        cpu_names=f"rv{width}[ieg]",
        rounds=r"f(?!sgnj|mv|class)",
        plain_march=f"-march=rv{width}gv",
        comment="#",
        symbolic={"x": range(5, 32)},
        link_up=_link_up,
    )


RV32, RV64 = _target(32), _target(64)

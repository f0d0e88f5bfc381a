"""A toy pipeliner that has its work checked. Run it as `python docs/examples/asap_scheduler.py`.

Each instruction goes one stage after its operands, and values wait in chains of registers: `u0` is the newest
`u`, `u1` the one before. It knows nothing about memory, which the validator is quick to notice.
"""

from dataclasses import replace

import validator
from validator.ir import Load, Op, Store

LOOP = """
loop i < n {
  u = load.f64 [x + i*8]
  v = fmul u, a
  w = fadd v, u
  store.f64 [y + i*8], w
  i = add i, 1
}
"""


def schedule(body):
    """Returns the prolog, the steady state, the epilog and μ."""
    *work, step = body
    stage_of, stages = {}, []
    for instruction in work:
        operands = [instruction.value] if isinstance(instruction, Store) else getattr(instruction, "args", [])
        stages.append(max((stage_of[name] + 1 for name in operands if name in stage_of), default=0))
        if not isinstance(instruction, Store):
            stage_of[instruction.dest] = stages[-1]
    mu = max(stages)

    def rewrite(instruction, stage, lag):
        """`lag` is how far `i` is ahead of the instruction's own iteration."""

        def aged(name):
            return f"{name}{stage - stage_of[name]}" if name in stage_of else name

        if isinstance(instruction, Op):
            return replace(instruction, dest=aged(instruction.dest), args=tuple(map(aged, instruction.args)))
        address = instruction.address
        address = address._replace(offset=address.offset - lag * address.scale)
        if isinstance(instruction, Load):
            return replace(instruction, dest=aged(instruction.dest), address=address)
        return replace(instruction, value=aged(instruction.value), address=address)

    def tick(first, last):
        """One trip that runs these stages. Only one that runs stage 0 starts an iteration."""
        staged = zip(work, stages, strict=True)
        code = [
            rewrite(each, stage, stage - max(first - 1, 0))
            for each, stage in staged
            if first <= stage <= last
        ]
        ages = [(name, age) for name in stage_of for age in reversed(range(mu))]
        code += [Op(f"{name}{age + 1}", "copy", (f"{name}{age}",)) for name, age in ages]
        return code + [step] * (first == 0)

    prolog = [each for last in range(mu) for each in tick(0, last)]
    epilog = [each for first in range(1, mu + 1) for each in tick(first, mu)]
    return prolog, tick(0, mu), epilog, mu


if __name__ == "__main__":
    body = validator.parse(LOOP).body[0].body
    prolog, steady, epilog, mu = schedule(body)
    result = validator.validate_schedule(body, prolog, steady, epilog, mu, delta=1, theta=[])
    print(f"{result.verdict}: {result.blame.pipelined.text}: {result.blame.message}")

    needed = result.precondition.noalias
    result = validator.validate_schedule(body, prolog, steady, epilog, mu, delta=1, theta=[], noalias=needed)
    print(f"{result.verdict} with noalias {', '.join(needed)}: {result.reason}")

"""Shapes of code that real kernels have, each beside a wrong one."""

from validator import Source, validate

KERNEL = """// validate: noalias %x, %y
// validate: assume 0 <= %n && %n < 1000000 && 0 <= %m && %m < 1000000
module attributes {ttg.target = "hip:gfx942"} {
tt.func public @k(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>, %n: i32, %m: i32) {
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
%c2 = arith.constant 2 : i32
BODY
tt.return
}
}
"""


def results(original, *bodies):
    first, *others = (Source.of(KERNEL.replace("BODY", each), "k.mlir") for each in (original, *bodies))
    return [validate(first, each, diagnose=False) for each in others]


def verdicts(*bodies):
    return [each.verdict for each in results(*bodies)]


def load(name, index, mask=""):
    text = f"{name}_at = tt.addptr %x, {index} : !tt.ptr<i32>, i32\n"
    return text + f"{name} = tt.load {name}_at{mask and ', ' + mask} : !tt.ptr<i32>\n"


def store(name, index, mask=""):
    text = f"%to_{index[1:]} = tt.addptr %y, {index} : !tt.ptr<i32>, i32\n"
    return text + f"tt.store %to_{index[1:]}, {name}{mask and ', ' + mask} : !tt.ptr<i32>\n"


def test_an_early_return():
    test = "%out = arith.cmpi sge, %n, %m : i32\n"
    branch = "cf.cond_br %out, ^bb1, ^bb2\n^bb1:  // pred: ^bb0\ntt.return\n^bb2:  // pred: ^bb0\n"
    guarded = (
        test + "%in = arith.cmpi slt, %n, %m : i32\n" + load("%v", "%n", "%in") + branch + store("%v", "%n")
    )
    hoisted = test + load("%v", "%n") + branch + store("%v", "%n")
    assert verdicts(test + branch + load("%v", "%n") + store("%v", "%n"), guarded, hoisted) == [
        "valid",
        "invalid",
    ]


def test_a_branch_back_is_refused():
    branch = "cf.cond_br %b, ^bb1, ^bb2\n"
    cycle = f"%b = arith.cmpi sge, %n, %m : i32\n{branch}^bb1:\n{branch}^bb2:"
    assert "several others lead to" in results("", cycle)[0].reason


def peeled(step):
    """AMD's form: the last trip stands after the loop, with an index that is worked out anew."""
    text = "%any = arith.cmpi slt, %c0, %n : i32\n" + load("%first", "%c0", "%any")
    text += f"%end = arith.subi %n, {step} : i32\n"
    text += f"%last = scf.for %i = %c0 to %end step {step} iter_args(%v = %first) -> (i32) : i32 {{\n"
    text += f"%j = arith.addi %i, {step} : i32\n" + load("%next", "%j") + store("%v", "%i")
    text += f"""scf.yield %next : i32
}}
%span = arith.subi %n, %c0 : i32
%over = arith.addi %span, {step} : i32
%up = arith.subi %over, %c1 : i32
%trips = arith.divsi %up, {step} : i32
%less = arith.subi %trips, %c1 : i32
%done = arith.maxsi %less, %c0 : i32
%far = arith.muli {step}, %done : i32
%k = arith.addi %c0, %far : i32
%ran = arith.cmpi sge, %trips, %c1 : i32
"""
    return text + store("%last", "%k", "%ran")


def plain(step):
    return f"scf.for %i = %c0 to %n step {step} : i32 {{\n" + load("%v", "%i") + store("%v", "%i") + "}\n"


def test_an_epilog_that_divides_by_its_step():
    early = peeled("%m").replace("subi %trips, %c1", "subi %trips, %c2")
    assert verdicts(plain("%m"), peeled("%m"), early) == ["valid", "invalid"]


def test_a_remainder_ahead_of_the_loop_is_no_ring():
    head = "%head = arith.remsi %m, %c2 : i32\n" + store("%m", "%head")
    assert verdicts(head + plain("%c1"), head + peeled("%c1")) == ["valid"]


def test_a_division_for_a_trip_that_is_not_made():
    divide = "%q = arith.divsi %n, %m : i32\n"
    loop = "scf.for %i = %c0 to %m step %c1 : i32 {{\n{}" + store("%q", "%i") + "}}"
    (result,) = results(loop.format(divide), divide + loop.format(""))
    assert result.verdict == "invalid"
    assert "divides by zero" in result.reason


def test_a_constant_may_be_folded_to_the_right():
    start = "%one = arith.constant 1.000000e+00 : f32\n%f = arith.sitofp %n : i32 to f32\n"
    end = "%v = arith.fptosi %g : f32 to i32\n" + store("%v", "%c0")
    for name, verdict in (("maxnumf", "valid"), ("subf", "unknown")):
        bodies = (f"{start}%g = arith.{name} {each} : f32\n{end}" for each in ("%one, %f", "%f, %one"))
        assert verdicts(*bodies) == [verdict]

import pytest

from validator import InputError
from validator.ir import Address, Load, Op, Opaque
from validator.scheduler import Cost, bundled_machines, load_machine, pipeline

GOOD = """\
# load = a comment that looks like a key
issue_width = 2

[units]
alu = 1
mem = 1

[ops]
default = { unit = "alu", latency = 1 }
load = { unit = "mem", latency = 3, busy = 2 }
"""


@pytest.fixture
def machine_file(tmp_path):
    def write(text):
        path = tmp_path / "mine.toml"
        path.write_bytes(text.encode())
        return path

    return write


def test_bundled_machines_load():
    widths = {name: load_machine(name).issue_width for name in bundled_machines()}
    assert widths == {"dlx": 1, "hls": 32, "vliw4": 4}
    assert load_machine("dlx").branch == Cost("pipe", 1, 1)
    assert load_machine("vliw4").branch is None


def test_costs_come_from_the_opcode_or_the_default(machine_file):
    extra = '"@Sqrt" = { unit = "mem", latency = 9 }\n[ops.MUL]\nunit = "alu"\nlatency = 4\n'
    machine = load_machine(machine_file(GOOD + extra))
    assert machine.name == "mine"
    assert machine.cost(Load("d", Address("p"))) == Cost("mem", 3, 2)
    assert machine.cost(Op("d", "mul", ("a", "b"))) == Cost("alu", 4, 1)
    assert machine.cost(Opaque(("d",), "Sqrt", ("a",))) == Cost("mem", 9, 1)
    assert machine.cost(Opaque(("d",), "mul", ("a",))) == Cost("alu", 1, 1)


def test_a_file_saved_on_windows_reads_the_same(machine_file):
    plain = load_machine(machine_file(GOOD))
    assert load_machine(machine_file("\ufeff" + GOOD.replace("\n", "\r\n"))) == plain


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("issue_width = 2", "issue_width = = 2", 2, "this is not TOML"),
        ("busy = 2 }\n", "busy = [2", 10, "this is not TOML"),
        ("issue_width = 2", "issue_width = 0", 2, "from 1 to 1000, not 0"),
        ("issue_width = 2", "issue_width = true", 2, "whole number"),
        ("issue_width = 2", "isue_width = 2", 2, "did you mean `issue_width`?"),
        ("issue_width = 2", "", 1, "`issue_width` is missing"),
        ("mem = 1", "mem = 1.5", 6, "`units.mem` must be a whole number"),
        ("alu = 1\nmem = 1", "", 4, "`units` must be a table"),
        ('"mem"', '"memm"', 10, "did you mean `mem`?"),
        ('"mem"', "[1]", 10, "[units] has no"),
        ("latency = 3", "latency = 1000000000", 10, "`ops.load.latency` must be"),
        ("latency = 3, ", "", 10, "`ops.load.latency` is missing"),
        ("busy", "bussy", 10, "did you mean `busy`?"),
        ("\nload =", "\nlaod =", 10, "did you mean `load`?"),
        ("\nload =", "\nDefault =", 10, "listed twice"),
        ('{ unit = "alu", latency = 1 }', "1", 9, "`ops.default` must be a table"),
    ],
)
def test_a_bad_machine_gets_file_line_and_cause(machine_file, old, new, line, cause):
    path = machine_file(GOOD.replace(old, new))
    with pytest.raises(InputError) as caught:
        load_machine(path)
    assert (caught.value.file, caught.value.line) == (str(path), line)
    assert cause in caught.value.cause


def test_an_operation_with_no_cost_is_bad_input(machine_file):
    result = pipeline("loop i < n {\ni = add i, 1\n}\n", machine_file(GOOD.replace("default", "sub")))
    assert result.verdict == "error"
    assert "mine.toml:8:2: [ops] lists neither `add` nor `default`" in result.validation.reason


def test_an_unknown_name_lists_the_bundled_machines():
    with pytest.raises(InputError, match=r"dlx, hls, vliw4.*did you mean `vliw4`"):
        load_machine("vliw")

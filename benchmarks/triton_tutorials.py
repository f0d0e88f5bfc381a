"""How many of the kernels in Triton's tutorials are decided, with no declarations.

python -m benchmarks.triton_tutorials FOLDER [--keep FOLDER] [--only TEXT] [--timeout SECONDS]

FOLDER is python/tutorials of github.com/triton-lang/triton. Nothing in it is changed, and only its
`@triton.jit` functions are loaded, so neither PyTorch nor a GPU is needed. This needs the `triton` extra.
"""

import argparse
import ast
import importlib.util
import itertools
import re
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.timing import table
from validator import validate
from validator.frontends.dumps import compile_log, pairs_in

TARGETS, STAGES = ("sm80", "gfx942"), (2, 3, 4)
ARGUMENTS = {
    r"BLOCK_SIZE": 256,
    r"BLOCK_(SIZE_[MNK]|M1|N2|N)|HEAD_DIM": 32,
    r"BLOCK_(N1|M2|M)": 64,
    r"GROUP_SIZE_M": 8,
    r"NUM_SMS?": 80,
    r"BLK_SLICE_FACTOR": 2,
    r"STAGE": 3,
    r"ACTIVATION": "",
    r"CAUSAL|FLATTEN": True,
    r"(?i:warp_specialize)|FP8(_OUTPUT)?|IS_HOPPER|EPILOGUE_SUBTILE": False,
    r"stride_(ak|bn|cn|d)": 1,
    r"eps|sm_scale": "fp32",
    r"group_._ptrs": "*i64:16",
    r"group_gemm_sizes|g_lds|Lock": "*i32:16",
    r"Mean|Rstd|DW|DB|(in|out)put_ptr": "*fp32:16",
    r".*_ptr|desc_.|[XYWBQV]|D[OQKVXY]|FINAL_D.": "*fp16:16",
    r"._desc": "tensordesc<fp16[32,32]>",
    r".*": "i32:16",
}
"""The first pattern that fits an argument's name gives its type or value."""
OWN_ARGUMENTS = {
    "_attn_fwd": {"M": "*fp32:16"},
    "_attn_bwd": {"K": "*fp16:16", "M|D": "*fp32:16"},
    "block_scaled_matmul_kernel": {
        "[ab]_desc": "tensordesc<u8[128,64]>",
        "._scale_desc": "tensordesc<u8[1,1,1,2,256]>",
        "c_desc": "tensordesc<fp16[128,128]>",
        "[MNK]": 2048,
        "BLOCK_.": 128,
        "VEC_SIZE": 32,
        "ELEM_PER_BYTE_.": 2,
        "output_type|rep_.": 1,
    },
    "block_scaled_matmul_kernel_cdna4": {
        "[ab]_(scales_)?ptr": "*u8:16",
        "BLOCK_[MN]": 32,
        "BLOCK_K": 256,
        "mfma_nonkdim": 16,
        "stride_(bk|[ab]sk)": 1,
        "stride_bn": "i32:16",
    },
}
FEATURES = re.compile(r"TMA|mbarriers|warp specialisation")


def jitted(path):
    """The file's `@triton.jit` functions by name, without their autotuners."""
    found = {}
    for each in ast.parse(path.read_text()).body:
        if isinstance(each, ast.FunctionDef) and any("jit" in ast.unparse(d) for d in each.decorator_list):
            each.decorator_list = [ast.parse("triton.jit", mode="eval").body]
            found[each.name] = each
    return found


def kernels_with_loops(functions):
    calls = {
        name: {each.id for each in ast.walk(function) if isinstance(each, ast.Name)} & functions.keys()
        for name, function in functions.items()
    }

    def loops(name):
        own = any(isinstance(each, (ast.For, ast.While)) for each in ast.walk(functions[name]))
        return own or any(map(loops, calls[name]))

    return [name for name in functions if loops(name) and not any(name in each for each in calls.values())]


def load(functions, path):
    """Triton reads a kernel's source from its file."""
    path.write_text("\n".join(["import triton\nimport triton.language as tl", *map(ast.unparse, functions)]))
    specification = importlib.util.spec_from_file_location(path.stem, path)
    sys.modules[path.stem] = module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


def signature(kernel, stages):
    rules = [("(?i:num_stages)", stages), *OWN_ARGUMENTS.get(kernel.__name__, {}).items(), *ARGUMENTS.items()]
    return {name: next(to for rule, to in rules if re.fullmatch(rule, name)) for name in kernel.arg_names}


def compiled(tutorials, folder, only):
    """The name of each pair, with its files if it compiles. What is in the folder is not compiled again."""
    for path in sorted(tutorials.glob("[0-9]*.py")):
        functions, module = jitted(path), None
        for kernel, target, stages in itertools.product(kernels_with_loops(functions), TARGETS, STAGES):
            name = f"{path.name[:2]}_{kernel.strip('_')}_{target}_s{stages}"
            if only not in name:
                continue
            *files, failure = (folder / f"{name}.{end}" for end in ("before.mlir", "after.mlir", "failed"))
            if not (files[1].exists() or failure.exists()):
                module = module or load(functions.values(), folder / f"tutorial{path.name[:2]}.py")
                function = getattr(module, kernel)
                try:
                    log = compile_log(function, signature(function, stages), target, {"num_stages": stages})
                except Exception as error:  # Triton has no one class for what it cannot compile
                    failure.write_text(repr(error))
                else:
                    for file, dump in zip(files, pairs_in(log)[-1], strict=True):
                        file.write_text(dump.text.lstrip("\n"))
            yield name, None if failure.exists() else files


def is_pipelined(files):
    """A prolog or a ring adds accesses."""
    access = r"tt\.load|async_copy_global_to_local"
    before, after = (len(re.findall(access, file.read_text())) for file in files)
    return after > before or "async_copy" in files[1].read_text()


def outcome(result):
    if result.verdict == "invalid":
        return "invalid, and proved under a precondition" if result.precondition else "invalid"
    return result.verdict


def measure(tutorials, folder, only, timeout):
    counts, seconds, left_out = {True: Counter(), False: Counter()}, [], 0
    for name, files in compiled(tutorials, folder, only):
        start = time.process_time()
        result = files and validate(*files, timeout=timeout)
        if files is None or (result.verdict == "unknown" and FEATURES.search(result.reason)):
            left_out += 1
            print(name, "is left out:", result.reason if files else "it does not compile", flush=True)
            continue
        seconds.append(time.process_time() - start)
        counts[is_pipelined(files)][outcome(result)] += 1
        print(name, f"{seconds[-1]:.1f} s", outcome(result), "" if result else result.reason, flush=True)
    rows = [[each, counts[True][each], counts[False][each]] for each in sorted(counts[True] + counts[False])]
    table(["Verdict", "Pipelined", "Nothing pipelined"], rows)
    print(f"{left_out} left out. CPU seconds a pair: median {median(seconds):.1f}, most {max(seconds):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tutorials", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the dumps, which a later run takes up")
    parser.add_argument("--only", default="", help="a part of the names of the pairs to check")
    parser.add_argument("--timeout", type=float, default=60)
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        (folder := options.keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        measure(options.tutorials, folder, options.only, options.timeout)


if __name__ == "__main__":
    main()

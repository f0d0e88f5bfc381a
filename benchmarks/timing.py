"""What the benchmark scripts share."""

import gc
import resource
import subprocess
import time


def fastest(action, repeats):
    """The least wall time of some runs, in seconds. The least is the one that noise has touched least."""
    times = []
    for _ in range(repeats):
        gc.collect()
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def timed(command):
    """The CPU seconds of a process and its children, and what came of it."""

    def spent():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    started = spent()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return spent() - started, done


def table(head, rows):
    """Print Markdown."""
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def ms(seconds):
    return f"{1000 * seconds:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f} ms"

"""The user's names as C identifiers. A name is kept unless C, or the printed code, has a use for it."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable

_KEYWORDS = (
    "alignas|alignof|asm|auto|bool|break|case|char|const|constexpr|continue|default|do|double|else|enum|extern"
    "|false|float|for|goto|if|inline|int|long|nullptr|register|restrict|return|short|signed|sizeof|static"
    "|static_assert|struct|switch|thread_local|true|typedef|typeof|typeof_unqual|union|unsigned|void|volatile"
    "|while"
)
_MACROS = (
    r"NULL|linux|unix|i386|(U?INT|SIZE_|PTRDIFF_|WCHAR_|WINT_|SIG_ATOMIC_)\w*(MAX|MIN|WIDTH|_C)"
    r"|(ATOMIC|KERNEL)_\w+"
)
_OWN = (
    r"kernel|state|loop|batch|trips?|inbox|outbox|sent|sending|way_out|end_of_trip|more|\w+_t|wrote_\w*1"
    r"|(atomic|loop\d+)_\w+|memory_order\w*|next_batch|wait_for|pass_on|run_team|memcpy|abort|fmaf?|sched_yield"
    r"|(add|sub|mul|and|or|xor|shl|[la]shr|[su](div|rem|lt|le|gt|ge)|eq|ne|aligned|defined"
    r"|load|store|real|bits|one_nan)\d+"
)
_MATH = (
    r"(c?(a?(sin|cos|tan)h?|exp|log|log10|pow|sqrt|abs)|atan2|exp2|exp10|expm1|log1p|log2|logb|ilogb|cbrt|hypot"
    r"|erfc?|[lt]?gamma|ceil|floor|trunc|l?l?round|roundeven|l?l?rint|nearbyint|fmod|remainder|remquo|modf|frexp"
    r"|ldexp|scalbl?n?|copysign|nan|nextafter|nexttoward|fdim|fma|fm(ax|in)(imum(_num)?)?|fabs|[jy][01n]|sincos"
    r"|finite|isinf|isnan|signbit|significand|drem|pow10|carg|cimag|creal|conj|cproj)([fl]|[fd]\d+x?)?(_r)?"
    r"|fe(get|set|hold|update|clear|raise|test)(env|round|except|exceptflag)"
)
_LIBRARY = (
    r"(l|ll|imax)?(abs|div)|ffs(l|ll|imax)?|r?index|b(cmp|copy|zero)|explicit_bzero"
    r"|(str|stp|mem|wcs|wmem)([nl]?(cpy|cat|cmp|len|dup|casecmp)|r?chr(nul)?|c?spn|(case)?str|mem|pbrk|tok|move|set"
    r"|[cp]cpy|error|coll|xfrm|sep|signal|ftime|fmon|to([dfl]|ld|ll|ull?))(_[lr])?|isw?(alnum|alpha|ascii|blank"
    r"|cntrl|digit|graph|lower|print|punct|space|upper|xdigit)|tow?(lower|upper|ascii)"
    r"|(v?(f|s|sn)?(printf|scanf)|f?put[cs]|putchar|f(open|read|write))(_unlocked)?|(m|c|re)alloc|aligned_alloc"
    r"|(posix_)?memalign|alloca|free|_?exit|v?fork|exec[lv][ep]?|(sig)?(set|long)jmp|va_(start|end|copy|arg)"
    r"|main|(dc?)?gettext|offsetof|unreachable|kill_dependency|(omp|GOMP)_\w+"
)
FIELDS = re.compile(f"{_KEYWORDS}|{_MACROS}")
LOCALS = re.compile(f"{FIELDS.pattern}|{_OWN}")
FUNCTIONS = re.compile(f"{LOCALS.pattern}|{_MATH}|{_LIBRARY}")


def identifiers(
    names: Iterable[tuple[Hashable, str]], reserved: re.Pattern[str], taken: Iterable[str] = ()
) -> dict[Hashable, str]:
    """A different identifier for each key. The names that can stay as they are choose first."""
    wanted, used, chosen = dict(names), set(taken), dict[Hashable, str]()

    def is_free(name: str) -> bool:
        return name not in used and (name.endswith("_") or not reserved.fullmatch(name))

    for key, name in wanted.items():
        if name == _plain(name) and is_free(name):
            used.add(chosen.setdefault(key, name))
    for key in [key for key in wanted if key not in chosen]:
        name = _plain(wanted[key])
        while not is_free(name):
            name += "_"
        used.add(chosen.setdefault(key, name))
    return chosen


def _plain(name: str) -> str:
    name = re.sub(r"\W", "_", name.strip("`"), flags=re.ASCII)
    return name if re.match(r"[A-Za-z]|_[a-z0-9]", name) else f"r{name}"

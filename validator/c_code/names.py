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
    r"NULL|linux|unix|i386|(U?INT|SIZE_|PTRDIFF_|WCHAR_|WINT_|SIG_ATOMIC_)\w*(MAX|MIN|WIDTH)"
    r"|(ATOMIC|KERNEL)_\w*[A-Z]"
)
_OWN = (
    r"kernel|state|loop|batch|trips?|inbox|outbox|sent|sending|way_out|end_of_trip|more|\w+_t|wrote_\w*1"
    r"|(atomic|memory_order|loop\d+|rtl)_\w*[^_]|next_batch|wait_for|pass_on|run_team|memcpy|abort|fmaf?|sched_yield"
    r"|(add|sub|mul|and|or|xor|shl|[la]shr|[su](div|rem|lt|le|gt|ge)|eq|ne|aligned|defined"
    r"|f(add|sub|mul|div|neg|ma)|load|store|real|bits|one_nan)\d+"
)
_LIBRARY = (
    r"c?(a?(sin|cos|tan)h?|exp|log|pow|sqrt|abs)[fl]?|(atan2|exp2|exp10|expm1|log10|log1p|log2|logb|ilogb|cbrt|hypot"
    r"|erfc?|[lt]?gamma|ceil|floor|trunc|l?l?round|roundeven|l?l?rint|nearbyint|fmod|remainder|remquo|modf|frexp|ldexp"
    r"|scalbl?n?|copysign|nan|nextafter|nexttoward|fdim|fmax|fmin|fabs|[jy][01n]|sincos|finite|signbit|significand"
    r"|drem|pow10|carg|cimag|creal|conj|cproj)[fl]?|(l|ll|imax)?(abs|div)|ffsl?l?|r?index|b(cmp|copy|zero)"
    r"|(str|stp|mem|wcs|wmem)(n?(cpy|cat|cmp|len|dup|casecmp)|r?chr|c?spn|str|pbrk|tok|move|set|[cp]cpy|error|coll"
    r"|xfrm|sep|signal|ftime|fmon|to\w+)|isw?(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space"
    r"|upper|xdigit)|is(inf|nan)[fl]?|tow?(lower|upper|ascii)|v?(f|s|sn)?(printf|scanf)|f?put[cs]|putchar"
    r"|f(open|read|write)|(m|c|re)alloc|aligned_alloc|alloca|free|_?exit|v?fork|exec[lv][ep]?|(sig)?(set|long)jmp"
    r"|main|gettext|kill_dependency|omp_\w*[^_]"
)
FIELDS = re.compile(f"{_KEYWORDS}|{_MACROS}")
LOCALS = re.compile(f"{FIELDS.pattern}|{_OWN}")
FUNCTIONS = re.compile(f"{LOCALS.pattern}|{_LIBRARY}")


def identifiers(
    names: Iterable[tuple[Hashable, str]], reserved: re.Pattern[str], taken: Iterable[str] = ()
) -> dict[Hashable, str]:
    """A different identifier for each key. The names that can stay as they are choose first."""
    wanted = [(key, name, _plain(name)) for key, name in names]
    used, chosen = set(taken), {}
    for key, _, name in sorted(
        wanted, key=lambda each: each[1] != each[2] or bool(reserved.fullmatch(each[2]))
    ):
        while name in used or reserved.fullmatch(name):
            name += "_"
        used.add(name)
        chosen[key] = name
    return chosen


def _plain(name: str) -> str:
    name = re.sub(r"\W", "_", name.strip("`"), flags=re.ASCII)
    return name if re.match(r"[A-Za-z]|_[a-z0-9]", name) else f"r{name}"

"""Reads the object file that the assembler has made."""

from __future__ import annotations

import io
import os
import re
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from validator.frontends.asm.clang import STDIN, included_path
from validator.frontends.asm.image import STAND_IN, Image, Symbol
from validator.frontends.asm.sections import Location, Reference, Section
from validator.frontends.asm.target import Target
from validator.ir import Source
from validator.limits import MAX_OBJECT_BYTES


def read_image(source: Source, target: Target, elf_bytes: bytes) -> Image:
    image = Image(source, target)
    _Reader(image).read(ELFFile(io.BytesIO(elf_bytes)))
    return image


class _Reader:
    def __init__(self, image: Image) -> None:
        self.image = image
        self._borrowing: dict[str, tuple[int, list[str]]] = {}

    def read(self, elf: ELFFile) -> None:
        headers: list[Any] = list(elf.iter_sections())
        loaded = {n: self._section(h) for n, h in enumerate(headers) if h["sh_flags"] & SH_FLAGS.SHF_ALLOC}
        self.image.sections = list(loaded.values())
        notes = [header for header in headers if header.name == ".note.GNU-stack"]
        self.image.executable_stack = any(note["sh_flags"] & SH_FLAGS.SHF_EXECINSTR for note in notes)
        tables = [header for header in headers if header["sh_type"] == "SHT_SYMTAB"]
        symbols = [self._symbol(symbol, loaded) for table in tables for symbol in table.iter_symbols()]
        for header in headers:
            if header["sh_type"] not in ("SHT_REL", "SHT_RELA"):
                continue
            if header["sh_info"] in loaded:
                loaded[header["sh_info"]].references = self._references(header, symbols)
            elif headers[header["sh_info"]].name == ".debug_line" and any(
                h.name == ".debug_info" for h in headers
            ):
                starts = self._references(header, symbols).values()
                self._read_lines(elf, [location for part, location in starts if part == "word"])

    def _section(self, header: Any) -> Section:
        if header["sh_size"] > MAX_OBJECT_BYTES:
            raise self.image.source.error(
                f"the section {header.name} passes the limit of {MAX_OBJECT_BYTES >> 20} MiB"
            )
        flags = header["sh_flags"]
        executable, writable = bool(flags & SH_FLAGS.SHF_EXECINSTR), bool(flags & SH_FLAGS.SHF_WRITE)
        treatment = f" (merged in units of {header['sh_entsize']})" if flags & SH_FLAGS.SHF_MERGE else ""
        treatment += " (grouped)" if flags & SH_FLAGS.SHF_GROUP else ""
        treatment += " (for each thread)" if flags & SH_FLAGS.SHF_TLS else ""
        alignment = header["sh_addralign"] or 1
        return Section(header.name, header.data(), True, executable, writable, alignment, treatment)

    def _symbol(self, symbol: Any, loaded: dict[int, Section]) -> Location:
        name, offset, kind = symbol.name, symbol["st_value"], symbol["st_info"]["type"]
        if name and symbol["st_info"]["bind"] != "STB_LOCAL":
            self.image.symbols[name] = _linked(symbol, loaded.get(symbol["st_shndx"]))
            self.image.exported.update([name] if symbol["st_shndx"] != "SHN_UNDEF" else [])
        if symbol["st_shndx"] not in loaded:
            if symbol["st_shndx"] == "SHN_ABS" and kind != "STT_FILE":
                self.image.constants[name] = offset
            return Location(Section(name, defined=False), 0)
        section = loaded[symbol["st_shndx"]]
        if kind == "STT_FUNC":
            offset &= ~1  # the bit that marks Thumb code
            self.image.typed_functions.add(name)
        if name.startswith("$"):
            section.marks[offset] = name[1:2]
        elif name.startswith(STAND_IN):
            self.image.has_symbolic_registers = True
            label, *uses = name.split()
            start, uses = self._borrowing.setdefault(label, (offset, uses))
            section.stand_ins |= {byte: dict(use.split("=") for use in uses) for byte in range(start, offset)}
        elif name and kind != "STT_SECTION" and not name.startswith(".L"):
            section.labels.setdefault(offset, []).append(name)
            self.image.labels[name] = Location(section, offset)
        if symbol["st_info"]["bind"] == "STB_WEAK" or kind == "STT_LOOS":
            self.image.replaceable.add(name)
            return Location(Section(name, defined=False), 0)
        return Location(section, offset)

    def _references(self, header: Any, symbols: list[Location]) -> dict[int, Reference]:
        references: dict[int, Reference] = {}
        for entry in header.iter_relocations():
            location = symbols[entry["r_info_sym"]].plus(entry["r_addend"] if entry.is_RELA() else 0)
            if entry["r_info_sym"]:
                part = self.image.target.relocations.get(entry["r_info_type"])
                references[entry["r_offset"]] = Reference(
                    None if entry["r_offset"] in references else part, location
                )
        return references

    def _read_lines(self, elf: ELFFile, starts: list[Location]) -> None:
        """The table has one sequence of rows for each section with code, and `starts` says which."""
        dwarf = elf.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        program: Any = dwarf.line_program_for_CU(next(dwarf.iter_CUs()))
        own = [n for n, file in enumerate(program["file_entry"], 1) if file.name in (b"-", STDIN.encode())]
        folders = [b"", *program["include_directory"]]
        files = [
            included_path(self.image.source, os.fsdecode(os.path.join(folders[file.dir_index], file.name)))
            for file in program["file_entry"]
        ]
        for entry in program.get_entries():
            row = entry.state
            if row is None or not starts:
                continue
            if row.end_sequence:
                starts.pop(0)
            else:
                starts[0].section.lines.append(
                    (starts[0].offset + row.address, row.line if row.file in own else 0)
                )
                if row.file not in own and row.file <= len(files):
                    starts[0].section.included[starts[0].offset + row.address] = (
                        f"{files[row.file - 1]}:{row.line}"
                    )


def _linked(symbol: Any, section: Section | None) -> Symbol:
    info, other = symbol["st_info"], symbol["st_other"]
    words = [info["type"], info["bind"], other["visibility"], symbol["st_shndx"]]
    kind, binding, visibility, place = (str(word).partition("_")[2].lower() for word in words)
    if section:  # a linker gathers .text.f into .text
        place = re.sub(r"^(\.(?:text|s?(?:ro)?data|s?bss))\..*", r"\1", section.name)
        place += " (writable)" if section.writable else ""
        place += " (executable)" if section.executable else ""
        place += section.treatment
    convention = "variant" if other["local"] & 4 else "standard"
    size = 0 if kind == "func" or (section and section.executable and kind == "notype") else symbol["st_size"]
    return Symbol(kind, binding, visibility, convention, place, size, 0 if section else symbol["st_value"])

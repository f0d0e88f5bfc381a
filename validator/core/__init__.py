"""The trusted core: terms, symbolic evaluation, obligations and the proof rules."""

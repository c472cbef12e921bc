"""Valid programs whose comments, literals and conditions are full of brackets that do not count."""

_NOISE = ["{", "}", "}}", "(", ")", ";", "//", "'", " #if 0", " word"]
# `%s` takes noise on one line, and `%m` noise on several.
_COMMON = [
    "// %s.",
    "/* %m */",
    'take("%s /*");',
    'take("\\"%s\\\\");',
    "sign('}');",
    "sign('\"'); sign('{');",
]
_STATEMENTS = {
    "cpp": [
        'take(R"(" %m /* ")");',
        'take(R"x()" %m)x");',
        'take("%s\\\n}");',
        "// %s \\\n}",
        "sign(1'0'0); sign('}');",
        "\n#if 0\n} it's %s\n#if 1\n}\n#endif\n#endif",
        "\n#if 0\n{ {\n#else\n  {\n#endif\n  }",
        "\n#ifdef A\n  if (on) {\n#else\n  if (!on) {\n#endif\n  }",
        "\n#ifdef A\n  {\n#endif\n#ifndef A\n  {\n#endif\n  }",
        "\n#define CLOSE \\\n}",
    ],
    "rs": [
        'take(r#"" %m /* "#);',
        'take(r"%s\\");',
        'take("%m");',
        "/* /* %m */\n} */",
        "'a: loop { sign('\\u{7d}'); break 'a; }",
    ],
    "go": ['take(`" %m /* \\`)', "func(x interface{}) {\n  }(`}`)"],
}
_BLOCKS = {"cpp": "if (on) {", "rs": "if on {", "go": "if on {"}
_HEADS = {
    "cpp": ["void %s(bool on) {", 'void %s(bool on,\n  int = {},\n  const char * = "}")\n{'],
    "rs": ["pub fn %s(on: bool) {", "pub fn %s<'a>(\n  on: bool,\n  _: &'a [u8; 4],\n) {"],
    "go": ["func %s(on bool) {", "func %s(\n  _ struct{},\n  on bool,\n) {"],
}
_PRELUDES = {
    "cpp": "void take(const char *), sign(int);",
    "rs": "fn take(_: &str) {}\nfn sign(_: char) {}",
    "go": "package a\nfunc take(string) {}\nfunc sign(rune) {}",
}
LANGUAGES = list(_HEADS)


def program(language, rng, count=12):
    """Its lines, and the first and last line of each function."""

    def noise():
        return "".join(rng.choices(_NOISE, k=3)).replace("//", "// ")

    def statement():
        text = rng.choice(_COMMON + _STATEMENTS[language])
        text = text.replace("%s", noise()).replace("%m", f"{noise()}\n}}\n{noise()}")
        return f"  {_BLOCKS[language]}\n  {text}\n  }}" if rng.random() < 0.3 else f"  {text}"

    lines, extents = _PRELUDES[language].split("\n"), {}
    for name in (f"f{number}" for number in range(count)):
        parts = [rng.choice(_HEADS[language]) % name, *(statement() for _ in range(rng.randrange(5))), "}"]
        own = "\n".join(parts).split("\n")
        extents[name] = len(lines) + 1, len(lines) + len(own)
        lines += own + rng.choice([[], [""], [f"// {noise()}"]])
    return lines, extents

"""The commands, with their arguments and flags, as their help lists them."""

import re

from tests.released.command import printed
from tests.released.workspace import HERE


def lines(*words):
    path, text = " ".join(["jalon", *words]), printed(HERE, *words, "--help")
    yield path
    for title, body in re.findall(r"^(\w[\w ]*):\n((?:  .*\n)+)", text, re.MULTILINE):
        for position, entry in enumerate(re.split(r"\n(?=  \S)", body)):
            head = re.split(r"\s{2,}", entry.strip())[0]
            if title == "Options":
                flags = re.findall(r"(?<![\w-])--?[a-z][\w-]*", head)
                yield from (f"{path} {flag}{'' if head.endswith(flags[-1]) else ' VALUE'}" for flag in flags)
                name = max(flags, key=len)
            elif title == "Arguments":
                yield f"{path} takes {(name := f'argument {position + 1}')}"
            else:
                yield from lines(*words, head)
                continue
            if re.search(r"required\]", entry):
                yield f"{path} requires {name}"

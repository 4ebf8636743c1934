"""Says which tests were skipped and why, given the JUnit reports of CTest and pytest."""

import re
import sys
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree

# As tests/support/skip.cpp prints it.
SKIPPED_IN_CATCH = re.compile(r'^Skipped (".*"): (.*)$', re.MULTILINE)


def skips(report: str) -> Iterator[tuple[str, str]]:
    """The reason for each skip, and the name of its test."""
    for case in ElementTree.parse(report).iter("testcase"):
        name, output = case.get("name", ""), case.findtext("system-out", "")
        yield from ((reason, test) for test, reason in SKIPPED_IN_CATCH.findall(output))
        skipped = case.find("skipped")
        if skipped is None:
            continue
        message = skipped.get("message", "")
        if message.startswith("SKIP_"):
            # CTest records only its own rule. The test's last line has the reason.
            lines = output.strip().splitlines()
            yield (lines[-1] if lines else message), name
        elif module := case.get("classname"):
            yield message, f"{module.removeprefix('tests.python.')}::{name.partition('[')[0]}"
        else:
            # pytest skipped a whole file.
            yield skipped.text or message, name.removeprefix("tests.python.")


def main() -> None:
    tests: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in sys.argv[1:]:
        for reason, test in skips(report):
            tests[reason][test] += 1
    print("Skipped:" if tests else "Nothing was skipped.")
    for reason, counts in tests.items():
        names = ", ".join(test + f" ({count})" * (count > 1) for test, count in sorted(counts.items()))
        print(f"  {reason}")
        print(textwrap.indent(textwrap.fill(names, 110, break_long_words=False), "    "))


if __name__ == "__main__":
    main()

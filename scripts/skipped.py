"""Says which tests were skipped and why, given the JUnit reports of CTest and pytest."""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from xml.etree import ElementTree


def skips(report: str) -> Iterator[tuple[str, str]]:
    """The reason for each skip, and the pytest file or the CTest test that it was in."""
    for case in ElementTree.parse(report).iter("testcase"):
        skipped = case.find("skipped")
        if skipped is None:
            continue
        message = skipped.get("message", "")
        if message.startswith("SKIP_"):
            # CTest records only its own rule. The test's last line has the reason.
            lines = case.findtext("system-out", "").strip().splitlines()
            yield (lines[-1] if lines else message), case.get("name", "")
        elif module := case.get("classname"):
            yield message, module.rpartition(".")[2]
        else:
            # pytest skipped a whole file.
            yield skipped.text or message, case.get("name", "").rpartition(".")[2]


def main() -> None:
    places: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for report in sys.argv[1:]:
        for reason, place in skips(report):
            places[reason][place] += 1
    print("Skipped:" if places else "Nothing was skipped.")
    for reason, counts in places.items():
        print(f"  {reason}\n    " + ", ".join(f"{place} ({count})" for place, count in counts.items()))


if __name__ == "__main__":
    main()

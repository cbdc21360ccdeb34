"""Real models, with their views removed, lay out without overlaps and cross less than in Simlin.

Both layouts are judged by `render_diagram`'s measures. Simlin also draws connectors for initial
values, which stockflow does not, so those are taken out of its layout first.

Usage: python test_layout_quality.py PATH_OF_STOCKFLOW FOLDER_OF_MODELS
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

PRODUCT = Path(sys.argv[1]).resolve()
MOST_VARIABLES = 150
OVERLAPS = [
    "missing_positions",
    "glyph_overlaps",
    "label_glyph_overlaps",
    "label_label_overlaps",
    "flow_glyph_crossings",
    "flow_label_crossings",
    "flow_shared_segments",
]
CROSSINGS = [f"connector_{other}_crossings" for other in ("connector", "flow", "glyph", "label")]
# In a process of its own, since Simlin aborts on some files.
SIMLIN = """
import sys, simlin
project = simlin.load(sys.argv[1]).project
for name in project.get_model_names():
    if not name.startswith("stdlib"):
        project.auto_layout(name)
sys.stdout.buffer.write(project.to_xmile())
"""


def without_views(text):
    return re.sub(r"<(views|display)\b[^>]*?(/>|>.*?</\1>)", "", text, flags=re.DOTALL)


def key(name):
    return re.sub(r"(\\n|[\s_])+", "_", name.strip('"')).lower()


def without_initial_connectors(text):
    def in_view(view):
        stocks = {key(name) for name in re.findall(r'<stock name="(.*?)"', view[0])}
        return re.sub(
            r"<connector.*?<to>(.*?)</to>.*?</connector>",
            lambda link: "" if key(link[1]) in stocks else link[0],
            view[0],
            flags=re.DOTALL,
        )

    return re.sub(r"<views>.*?</views>", in_view, text, flags=re.DOTALL)


def measure(path, submodels):
    """The findings in a file's models by kind, or None if one cannot be drawn."""
    counts = Counter()
    for submodel in submodels:
        arguments = json.dumps({"submodel": submodel, "store_layout": False})
        words = [PRODUCT, "call", "--model", path.name, "render_diagram", arguments]
        done = subprocess.run(words, cwd=path.parent, capture_output=True, check=False)
        if done.returncode:
            return None
        reply = json.loads(done.stdout)
        # A kind that is not measured would count as 0.
        assert reply["layout"]["metrics"].keys() >= {*OVERLAPS, *CROSSINGS}
        counts.update(reply["layout"]["counts"])
        counts.update(connectors=reply["svg"].count('class="connector"'))
        counts.update(ghosts=reply["svg"].count('data-kind="alias"'))
    return counts


def measure_simlin(path, submodels):
    done = subprocess.run([sys.executable, "-c", SIMLIN, path], capture_output=True, check=False)
    if done.returncode:
        return None
    other = path.with_name("by_simlin.stmx")
    other.write_text(without_initial_connectors(done.stdout.decode()), encoding="utf-8")
    return measure(other, submodels)


def main():
    ours, theirs, faults, files, compared = Counter(), Counter(), [], 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(sys.argv[2], Path(scratch, "models")))
        for path in sorted(folder.rglob("*")):
            if path.suffix not in (".stmx", ".itmx", ".xmile"):
                continue
            text = without_views(path.read_text(encoding="utf-8", errors="replace"))
            if not 0 < len(re.findall(r"<(stock|flow|aux)\s", text)) <= MOST_VARIABLES:
                continue
            path.write_text(text, encoding="utf-8")
            inner = set(re.findall(r'<model name="(.*?)"', text))
            used = set(re.findall(r'<module name="(.*?)"', text))
            submodels = ["", *sorted(inner & used)]
            own, files = measure(path, submodels), files + 1
            if own is None or any(own[kind] for kind in OVERLAPS):
                faults.append(f"{path.relative_to(folder)}: {own}")
            elif (other := measure_simlin(path, submodels)) is not None:
                ours, theirs, compared = ours + own, theirs + other, compared + 1
    print(f"{files} files laid out; in the {compared} that Simlin lays out too:")
    for kind in ["connectors", "ghosts", *CROSSINGS, *OVERLAPS]:
        print(f"  {kind:32} {ours[kind]:5} here {theirs[kind]:5} in Simlin")
    assert not faults, "\n".join(faults)
    assert compared > 0
    assert ours[CROSSINGS[0]] < theirs[CROSSINGS[0]]
    assert sum(ours[kind] for kind in CROSSINGS) < sum(theirs[kind] for kind in CROSSINGS)


if __name__ == "__main__":
    main()

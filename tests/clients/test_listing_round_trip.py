"""Every model that a listing can express gives the same results after XMILE -> .eqn -> XMILE.

For every model, expressible or not, applying its unedited listing changes no byte.

Usage: python test_listing_round_trip.py PATH_OF_STOCKFLOW FOLDER_OF_MODELS
"""

import csv
import io
import json
import math
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PRODUCT = Path(sys.argv[1]).resolve()


def stockflow(model, *words, given=None):
    return subprocess.run(
        [PRODUCT, *words], cwd=model.parent, capture_output=True, input=given, check=False
    )


def results(model):
    """Each series by its name, or None if the run fails or gives no row."""
    done = stockflow(model, "run", model.name, "--csv", "-")
    header, *rows = list(csv.reader(io.StringIO(done.stdout.decode()))) or [[]]
    if done.returncode or not rows:
        return None
    return {name.lower(): [float(row[at]) for row in rows] for at, name in enumerate(header)}


def agree(ours, theirs):
    if theirs is None or ours.keys() != theirs.keys():
        return False
    return all(
        a == b or math.isclose(a, b, rel_tol=1e-12) or (math.isnan(a) and math.isnan(b))
        for name in ours
        for a, b in zip(ours[name], theirs[name], strict=True)
    )


def is_untouched(model):
    listing = stockflow(model, "equations", model.name).stdout.decode()
    calls = [
        ("read_model", {"filepath": model.name}),
        ("apply_equations", {"text": listing, "dry_run": True}),
    ]
    lines = [json.dumps({"jsonrpc": "2.0", "id": 1, "method": m, "params": p}) for m, p in calls]
    done = stockflow(model, "serve", "--private", given="\n".join(lines).encode())
    return json.loads(done.stdout.splitlines()[-1]).get("result", {}).get("diff") == ""


def main():
    same, refused, failures = 0, 0, []
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(
            shutil.copytree(sys.argv[2], Path(scratch, "models"), copy_function=shutil.copyfile)
        )
        for folder in [root, *root.rglob("*/")]:
            folder.chmod(0o755)
        for model in sorted(p for p in root.rglob("*") if p.suffix.lower() in (".stmx", ".xmile")):
            name = model.relative_to(root)
            listing, copy = (model.with_name(f"{model.name}-copy.{end}") for end in ("eqn", "stmx"))
            if not is_untouched(model):
                failures.append(f"{name}: its own listing changes it")
            there = stockflow(model, "convert", model.name, listing.name)
            if b"cannot express" in there.stderr:
                refused += 1
                print(f"{name}: {there.stderr.decode().splitlines()[0].split(': ', 1)[1]}")
            elif (
                there.returncode or stockflow(model, "convert", listing.name, copy.name).returncode
            ):
                failures.append(f"{name}: it cannot be converted")
            elif (original := results(model)) is None:
                failures.append(f"{name}: it does not run")
            elif agree(original, results(copy)) and agree(original, results(listing)):
                same += 1
            else:
                failures.append(f"{name}: the results differ")
    print(*failures, f"{same} agree, {refused} cannot be expressed, {len(failures)} fail", sep="\n")
    sys.exit(bool(failures) or not same)


if __name__ == "__main__":
    main()

"""Times `batc solve` and Storm from text to value. Needs `pip install stormpy`.

python benches/peers/solve_storm.py target/release/batc grid 1000
python benches/peers/solve_storm.py target/release/batc ring 12
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import decision_models as models
import stormpy  # type: ignore[import-not-found, import-untyped, unused-ignore]


def batc_value(batc: str, theory: Path, options: list[str]) -> float:
    command = [batc, "solve", str(theory), "--json", *options]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    return float(json.loads(output)["value"])


def storm_value(model: Path, formula: str) -> float:
    """With Storm's default engine, method and precision."""
    program = stormpy.parse_prism_program(str(model))
    properties = stormpy.parse_properties(formula, program)
    built = stormpy.build_model(program, properties)
    print(f"Storm has built {built.nr_transitions} transitions at {time.process_time():.2f} s")
    result = stormpy.model_checking(built, properties[0], only_initial_states=True)
    return float(result.get_value(built.initial_states[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("batc")
    parser.add_argument("model", choices=["grid", "ring"])
    parser.add_argument("size", type=int)
    args = parser.parse_args()
    discount = models.RING_DISCOUNT
    with tempfile.TemporaryDirectory() as folder:
        theory, prism = Path(folder, "model.bat"), Path(folder, "model.prism")
        if args.model == "grid":
            theory.write_text(models.grid_theory(args.size))
            prism.write_text(models.grid_prism(args.size))
            options, formula = ["--program", "(cross)"], 'Rmin=? [ F "goal" ]'
        else:
            theory.write_text(models.ring_theory(args.size))
            prism.write_text(models.ring_prism(args.size))
            options, formula = ["--discount", str(discount)], f"Rmax=? [ Cdiscount={discount} ]"

        value = batc_value(args.batc, theory, options)
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"batc   {value:.6f} in {usage.ru_utime + usage.ru_stime:.2f} s of CPU")

        started = time.process_time()
        value = storm_value(prism, formula)
        value = -value if args.model == "grid" else value - 0.75 / (1 - discount)
        print(f"Storm  {value:.6f} in {time.process_time() - started:.2f} s of CPU")


if __name__ == "__main__":
    main()

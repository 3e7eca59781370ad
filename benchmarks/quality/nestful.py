"""The validator on the gold plans of NESTFUL (IBM/NESTFUL, Apache-2.0), some of which hold real mistakes."""

import argparse
import json
import re
import sys
from pathlib import Path

from jalon.core.base.data import Json, JsonObject
from jalon.core.base.errors import Invalid, Problem
from jalon.core.base.tools import ToolSpec
from jalon.core.plans.reading import plan_from
from jalon.core.plans.validation import ValidationContext, validate

REFERENCE = re.compile(r"\$(var\d+)([^$]*)\$")
TYPES = {"float": "number"} | {name: name for name in ("string", "number", "integer", "boolean", "array", "object")}


def json_schema(field: Json) -> JsonObject:
    """The specs are not JSON Schema: only their types and their fields' names carry over."""
    if not isinstance(field, dict):
        return {}
    schema: JsonObject = {"type": TYPES[kind]} if (kind := str(field.get("type")).lower()) in TYPES else {}
    if "properties" in field:
        schema |= closed(field["properties"])
    if "items" in field:
        schema["items"] = json_schema(field["items"])
    return schema


def closed(fields: JsonObject) -> JsonObject:
    properties = {name: json_schema(field) for name, field in fields.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def parameters_of(spec: JsonObject) -> JsonObject:
    return spec.get("query_parameters", {}) | spec.get("path_parameters", {})


def tool_of(spec: JsonObject) -> ToolSpec:
    fields = parameters_of(spec)
    parameters = closed(fields) | {"required": [name for name, field in fields.items() if field.get("required")]}
    return ToolSpec(name=spec["name"], read_only=True, parameters=parameters, returns=closed(spec["output_parameters"]))


def with_references(value: Json) -> Json:
    """`$var1.Exchange Rate$` becomes `{{var1."Exchange Rate"}}`."""

    def rewritten(found: re.Match[str]) -> str:
        path = re.sub(r"(?<=\.)[^.\[]+", lambda name: name[0] if name[0].isidentifier() else f'"{name[0]}"', found[2])
        return "{{" + found[1] + path + "}}"

    if isinstance(value, list):
        return [with_references(item) for item in value]
    if isinstance(value, dict):
        return {name: with_references(item) for name, item in value.items()}
    return REFERENCE.sub(rewritten, value) if isinstance(value, str) else value


def problems_of(calls: list[JsonObject], tools: dict[str, ToolSpec]) -> list[Problem]:
    steps = [{"id": c["label"], "tool": c["name"], "args": c["arguments"]} for c in calls if c["name"] != "var_result"]
    result = next((call["arguments"] for call in calls if call["name"] == "var_result"), None)
    try:
        return list(
            validate(
                plan_from(with_references({"steps": steps, "result": result})), ValidationContext(tools=tools)
            ).problems
        )
    except Invalid as error:
        return list(error.problems)


def known_faults(calls: list[JsonObject], specs: dict[str, JsonObject]) -> set[str]:
    """The names at fault, found from the raw data with none of Jalon's code, to hold the validator to."""
    outputs = {call["label"]: specs[call["name"]]["output_parameters"] for call in calls if call["name"] in specs}
    names: set[str] = set()
    for call in calls:
        if call["name"] in specs:
            fields = parameters_of(specs[call["name"]])
            names |= call["arguments"].keys() - fields.keys()
            names |= {name for name, field in fields.items() if field.get("required")} - call["arguments"].keys()
        elif call["name"] != "var_result":
            names.add(call["name"])
        for label, path in REFERENCE.findall(json.dumps(call["arguments"])):
            if label not in outputs:
                names.add(label)
            elif path and (first := re.split(r"[.\[]", path)[1]) not in outputs[label]:
                names.add(first)
    return names


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds nestful/")
    parser.add_argument("--verbose", action="store_true", help="print every problem")
    options = parser.parse_args()
    folder = options.data / "nestful" if (options.data / "nestful").is_dir() else options.data
    specs = {spec["name"]: spec for spec in json.loads((folder / "executable-spec.json").read_bytes())}
    tools = {name: tool_of(spec) for name, spec in specs.items()}
    plans = [case["output"] for case in json.loads((folder / "executable-data.json").read_bytes())]
    accepted = known = missed = further = 0
    for number, calls in enumerate(plans):
        problems, faults = problems_of(calls, tools), known_faults(calls, specs)
        unnamed = [name for name in sorted(faults) if not any(name in problem.message for problem in problems)]
        accepted += not problems
        further += bool(problems and not faults)
        known += len(faults)
        missed += len(unnamed)
        for problem in problems if options.verbose or not faults else ():
            print(f"plan {number}: {problem}", file=sys.stderr)
        for name in unnamed:
            print(f'plan {number}: the validator missed "{name}"', file=sys.stderr)
    print(f"{len(plans)} plans: {accepted} accepted, {len(plans) - accepted} refused")
    print(f"Wrong or missing names that a separate check finds: {known}; named by the validator: {known - missed}")
    print(f"Plans refused only for other faults, listed above: {further}")
    return 1 if missed else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except FileNotFoundError as error:
        sys.exit(str(error))

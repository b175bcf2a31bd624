"""`python transform.py TEMPLATE` prints the plain CloudFormation that the SAM transform makes of it.

Runs in the SAM CLI's environment.
"""

import json
import sys
from pathlib import Path

from samtranslator.parser.parser import Parser
from samtranslator.translator.translator import Translator
from samtranslator.yaml_helper import yaml_parse

template = yaml_parse(Path(sys.argv[1]).read_text(encoding="utf-8"))
for name, resource in template["Resources"].items():
    for field in {"CodeUri", "ContentUri"} & resource.get("Properties", {}).keys():
        resource["Properties"][field] = f"s3://artefacts/{name}.zip"  # as `sam package` leaves it
print(json.dumps(Translator({}, Parser()).translate(template, {})))

"""A worker process: `python -m ipos.local.runtime MODULE.HANDLER` answers one event per line of input.

Replies go to standard output. What the handler prints goes to standard error, which is the function's log.
"""

import json
import os
import sys
import traceback
from importlib import import_module
from types import SimpleNamespace
from uuid import uuid4


def main(handler_name: str) -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    module, _, attribute = handler_name.rpartition(".")
    handler = getattr(import_module(module), attribute)
    name = os.environ["AWS_LAMBDA_FUNCTION_NAME"]
    for line in sys.stdin.buffer:
        context = SimpleNamespace(
            function_name=name,
            invoked_function_arn=name,
            memory_limit_in_mb=os.environ["AWS_LAMBDA_FUNCTION_MEMORY_SIZE"],
            aws_request_id=str(uuid4()),
        )
        try:
            reply = json.dumps({"result": handler(json.loads(line), context)})
        except Exception as error:
            traceback.print_exc()
            reply = json.dumps({"error": repr(error)})
        print(reply, file=replies, flush=True)


if __name__ == "__main__":
    main(sys.argv[1])

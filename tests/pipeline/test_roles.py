"""tests/stack.py refuses any call that a role lacks. These tests show that no role has more than it needs."""

import pytest
import requests
from botocore.exceptions import ClientError

from ipos.cloud import keys, layout
from ipos.index import FUSED, REPORT
from ipos.local.template import Template
from tests.stack import Call, covers, grants, until

TEMPLATE = Template("ipos", "")
GRANTS = grants(TEMPLATE)
# Lambda itself does these, in the function's role.
LAMBDAS_OWN = {
    "logs:CreateLogStream",
    "logs:PutLogEvents",
    "sqs:ReceiveMessage",
    "sqs:DeleteMessage",
    "sqs:GetQueueAttributes",
}


def allowed(action, bucket, key):
    call = Call("", "", f"s3:{action}", f"arn:aws:s3:::ipos-{bucket}/{key}")
    return {caller for caller, granted in GRANTS.items() if any(covers(grant, call) for grant in granted)}


def test_each_function_has_a_role_of_its_own():
    assert len({function["Role"] for function in TEMPLATE.functions().values()}) == len(TEMPLATE.functions())


@pytest.mark.parametrize(
    ("action", "bucket", "key", "callers"),
    [
        ("GetObject", "uploads", "b/Hall/a.jpg", {"IndexFunction", "MapperPolicy"}),
        ("PutObject", "uploads", "b/Hall/a.jpg", {"MapperPolicy"}),
        ("DeleteObject", "uploads", "b/Hall/a.jpg", {"MapperPolicy"}),
        ("GetObject", "index", layout.record_key("b", "1/e.jpg"), {"IndexFunction"}),
        ("GetObject", "index", layout.file_key("b", "v", REPORT), {"MapperPolicy"}),
        ("GetObject", "index", layout.file_key("b", "v", FUSED), {"QueryFunction", "IndexFunction"}),
        ("PutObject", "index", layout.building_key("b"), {"IndexFunction"}),
        ("GetObject", "index", f"{layout.KEYS}digest", {"QueryFunction", "VlcFunction", "IndexFunction"}),
        ("PutObject", "index", f"{layout.KEYS}digest", set()),
        ("DeleteObject", "index", f"{layout.KEYS}digest", {"IndexFunction"}),
        ("PutObject", "index", "supplies/digest/heif.zip", {"SupplyFunction"}),
    ],
)
def test_who_may(action, bucket, key, callers):
    assert allowed(action, bucket, key) == callers


def test_the_test_stack_enforces_the_policies(faulty_stack):
    with pytest.raises(ClientError, match="AccessDenied"):
        faulty_stack.acting_as("MapperPolicy").index.write(f"{layout.KEYS}digest", b"")
    assert faulty_stack.guard.denied.pop().caller == "MapperPolicy"


def test_the_handlers_use_everything_that_their_roles_grant(site, sample):
    stack = site.stack
    site.put("Hall/a.jpg", 0)
    site.put("Lab/b.jpg", 1)
    for name in ("vlc/lab/leds.csv", "vlc/lab/survey.csv"):
        site.put(name, (sample.map / name).read_bytes())
    site.expect("Hall/a.jpg", "Lab/b.jpg")
    site.put("building.yaml", b"name: Its report keeps the findings")
    site.expect("Hall/a.jpg", "Lab/b.jpg")
    caller = requests.Session()
    caller.headers["Authorization"] = f"Bearer {keys.create_key(stack.index, site.id)[0]}"
    url = f"{stack.url}/v1/buildings"
    caller.get(url).raise_for_status()
    caller.post(f"{url}/{site.id}/locate", site.photos[0]).raise_for_status()
    caller.post(
        f"{url}/{site.id}/vlc/lab/locate", json={"rss": sample.light.reading(2, 2)}
    ).raise_for_status()
    site.remove_all()
    until(lambda: not site.stored(layout.RECORDS))

    unused = {
        (function, *grant)
        for function in stack.functions
        for grant in stack.guard.grants[function]
        if grant[0] not in LAMBDAS_OWN
        and not grant[1].endswith(("/supplies/*", "/digests/*"))  # for built functions, and many buildings
        and not any(call.caller == function and covers(grant, call) for call in stack.guard.calls)
    }
    # Never called, but without it S3 reports a missing key as 403.
    assert unused == {("VlcFunction", "s3:ListBucket", "arn:aws:s3:::faulty-index")}

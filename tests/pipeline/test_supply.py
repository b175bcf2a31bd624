"""The supply function, as CloudFormation calls it."""

import runpy

import pytest
from werkzeug.wrappers import Request, Response

from ipos.local.cloud import local_cloud
from ipos.local.loopback import serving


@pytest.fixture
def deploy(monkeypatch, tmp_path, pytestconfig):
    """Gives the reply that CloudFormation got, and the bucket's keys."""
    replies = []

    @Request.application
    def cloudformation(request):
        replies.append(request.get_json(force=True))
        return Response()

    with local_cloud("supply") as cloud, serving(cloudformation, 0) as url:

        def send(kind, model, **more):
            (tmp_path / "model.onnx").write_text(model)
            variables = (
                cloud.environment("SupplyFunction") | {"SUPPLIES_FOLDER": str(tmp_path)} | more.pop("env", {})
            )
            for name, value in variables.items():
                monkeypatch.setenv(name, value)
            monkeypatch.setattr("boto3.DEFAULT_SESSION", None)
            event = {
                "RequestType": kind,
                "ResponseURL": url,
                "StackId": "s",
                "RequestId": kind,
                "LogicalResourceId": "l",
            }
            runpy.run_path(pytestconfig.rootpath / "functions/supply/app.py")["lambda_handler"](
                event | more, None
            )
            assert replies[-1]["RequestId"] == kind
            return replies[-1], set(cloud.stack.index.entries(""))

        yield send


def test_an_update_keeps_the_old_model_until_cloudformation_deletes_it(deploy):
    first = deploy("Create", "one")[0]["PhysicalResourceId"]
    assert deploy("Update", "one", PhysicalResourceId=first)[0]["PhysicalResourceId"] == first
    reply, keys = deploy("Update", "two", PhysicalResourceId=first)
    second = reply["PhysicalResourceId"]
    assert reply["Status"] == "SUCCESS" and keys == {f"{first}model.onnx", f"{second}model.onnx"}
    assert deploy("Delete", "two", PhysicalResourceId=first)[1] == {f"{second}model.onnx"}


def test_a_fault_is_reported_and_does_not_hang_the_deployment(deploy):
    reply, _ = deploy("Create", "one", env={"INDEX_BUCKET": "missing"})
    assert reply["Status"] == "FAILED" and "NoSuchBucket" in reply["Reason"]

"""The index function, made to die on cue. The folder FAULTS holds one file for each death to come."""

import os
import signal
from contextlib import suppress
from pathlib import Path

from app import lambda_handler as lambda_handler

from ipos.cloud import extract
from ipos.cloud.bucket import Bucket

write_record, upload = extract.write_record, Bucket.upload


def die_if_cued(cue):
    with suppress(FileNotFoundError):
        Path(os.environ["FAULTS"], cue).unlink()
        os.kill(os.getpid(), signal.SIGKILL)


def faulty_write_record(name, source, record):
    die_if_cued("extracting")
    if "fatal" in name:
        os.kill(os.getpid(), signal.SIGKILL)
    return write_record(name, source, record)


def faulty_upload(bucket, key, path):
    upload(bucket, key, path)
    if key.endswith("fused.arrays"):
        die_if_cued("publishing")


extract.write_record, Bucket.upload = faulty_write_record, faulty_upload

import itertools
import os
import sys

import boto3
import pytest

from cluster.servers import LOOPBACK, free_port, listens, running, wait_until
from iatro.files.places import cache_folder

_BUCKETS = itertools.count()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("s3") / "requests.log"
    with running([sys.executable, "-m", "moto.server", "-H", LOOPBACK, "-p", port], log):
        wait_until(lambda: listens(port), 120)
        yield f"http://{LOOPBACK}:{port}"


class Bucket:
    """Seen through boto3, which iatro does not use."""

    def __init__(self, endpoint):
        self.name = f"claims-{next(_BUCKETS)}"
        self.address = f"s3://{self.name}"
        self._bucket = boto3.Session().resource("s3", endpoint_url=endpoint).create_bucket(Bucket=self.name)

    def put(self, key, content):
        self._bucket.put_object(Key=key, Body=content)

    def upload(self, folder, prefix):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes())
        return f"{self.address}/{prefix}"

    def listing(self, prefix=""):
        return {
            each.key: (each.e_tag, each.last_modified) for each in self._bucket.objects.filter(Prefix=prefix)
        }

    def read(self, key):
        return self._bucket.Object(key).get()["Body"].read()


@pytest.fixture
def bucket(s3_server, monkeypatch, tmp_path):
    """Whatever keys and endpoints the shell has are put out of reach."""
    for name in list(os.environ):
        if name.startswith("AWS_"):
            monkeypatch.delenv(name)
    variables = {
        "AWS_ENDPOINT_URL": s3_server,
        "AWS_ACCESS_KEY_ID": "dummy-key-id",
        "AWS_SECRET_ACCESS_KEY": "dummy-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "NO_PROXY": LOOPBACK,
        "no_proxy": LOOPBACK,
        "IATRO_JARS": os.environ.get("IATRO_JARS") or str(cache_folder() / "jars"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return Bucket(s3_server)

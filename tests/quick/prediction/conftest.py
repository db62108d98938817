import json

import pytest

from tests.quick.fixes.cluster import dump_of
from tests.situations.predicting import as_yaml, run


class Cluster:
    """A dump of some objects, in the namespace `shop`."""

    def __init__(self, folder, objects):
        self.dump = folder / "dump.json"
        self.dump.write_text(json.dumps(dump_of(*objects)))

    def check(self, *objects, flags=("-o", "json")):
        return run("check", "-n", "shop", "-f", "-", "--dump", self.dump, *flags, stdin=as_yaml(*objects))

    def what_if(self, *flags):
        return run("what-if", "-o", "json", "--dump", self.dump, *flags)


@pytest.fixture
def cluster(tmp_path):
    return lambda *objects: Cluster(tmp_path, objects)

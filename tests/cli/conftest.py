import json

import pytest

from todkit.cli.main import main


@pytest.fixture
def todkit_(capsys):
    def run(*words):
        status = main([str(word) for word in words])
        printed = capsys.readouterr()
        return status, [json.loads(line) for line in printed.out.splitlines()], printed.err

    return run

import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def ct_data(pytestconfig):
    """The folder of real scans, which is not part of the project."""
    if "FDSC_TEST_DATA" not in os.environ:
        pytest.skip("FDSC_TEST_DATA is not set")
    return pytestconfig.invocation_params.dir / os.environ["FDSC_TEST_DATA"]  # tests change folder

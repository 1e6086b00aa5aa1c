import pytest

from rigs.product import ASSAY, run


@pytest.fixture(scope="session", autouse=True)
def gpu():
    """The health readings of the first GPU. The tests burn only that one."""
    gpus = run(ASSAY, "health", "--json", "-").json["readings"]["health"]["gpus"]
    if not gpus:
        pytest.skip("no GPU on this machine")
    return gpus[0]

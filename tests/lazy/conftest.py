import numpy as np
import pytest
from distributed import Client, LocalCluster
from samples import cells


@pytest.fixture(scope="session")
def field():
    """Unevenly lit cells, with a blank part, and a ring that crosses many tiles."""
    image = cells(shape=(800, 2112), count=700)[0].astype(np.uint16)
    y, x = np.indices(image.shape)
    image[:300, :400] = 40
    image[abs(np.hypot(y - 400, (x - 1200) / 2) - 350) < 4] = 170
    return image + (x // 30).astype(np.uint16)


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes, on loopback."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as running:
        yield running


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        connected.wait_for_workers(2, timeout=120)
        yield connected

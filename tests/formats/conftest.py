import os
import sys

import pytest

from tests.formats.boundaries import Engine, Spark

SERVERS = [pytest.param(name, marks=pytest.mark.engines) for name in ("postgres", "spark")]


@pytest.fixture(scope="module", params=["duckdb", "sqlite", *SERVERS])
def engine(request):
    if request.param == "spark":
        return Spark(request.getfixturevalue("spark"))
    return Engine(request.param)


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """Real Spark in local mode, on loopback."""
    from pyspark.sql import SparkSession

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    }
    session = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    yield session
    session.stop()

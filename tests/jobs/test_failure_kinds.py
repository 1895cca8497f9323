import pytest
from py4j.protocol import Py4JJavaError

from rrnorm_jobs.failures import failure


@pytest.mark.parametrize(
    ("kind", "arguments", "exit_code", "told"),
    [
        ("io.FileNotFoundException", ["/梅毒 (Permission denied)"], 2, "can write /out"),
        ("io.FileNotFoundException", ["/梅毒 (Read-only file system)"], 2, "can write /out"),
        ("io.IOException", ["梅毒: No space left on device"], 1, "No space left"),
        ("sql.SQLException", ["梅毒", "42000", 942], 2, "SQLSTATE 42000, error code 942"),
        ("sql.SQLException", ["梅毒", "40P01"], 1, "SQLSTATE 40P01"),
        ("sql.SQLException", ["梅毒", "08006"], 1, "SQLSTATE 08006"),
        ("lang.RuntimeException", ["[梅毒] [HIV_POS] HIVError"], 1, "RuntimeException"),
    ],
)
def test_a_fault_that_will_last_is_told_from_one_that_may_pass(
    spark, kind, arguments, exit_code, told
):
    cause = getattr(spark._jvm, f"java.{kind}")(*arguments)
    error = Py4JJavaError("", spark._jvm.java.lang.Exception("梅毒", cause))
    reported = failure("The run", error, "/out")
    message = str(reported)
    assert (reported.exit_code, told in message) == (exit_code, True), message
    assert ("safe to run again" in message) == (exit_code == 1)
    assert "梅毒" not in message and "HIV" not in message

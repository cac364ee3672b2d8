from threadpoolctl import threadpool_info, threadpool_limits

from rankwise.core.threads import serial_blas


def counts():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_blas_has_one_thread_until_the_last_holder_leaves():
    with threadpool_limits(2, "blas"):
        before = counts()
        with serial_blas():
            with serial_blas():
                assert counts() == {1}
            assert counts() == {1}
        assert counts() == before != {1}

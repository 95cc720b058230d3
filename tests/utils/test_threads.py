import threading

import pytest
import torch

from monai_topo.utils.threads import map_in_threads


def test_results_keep_their_order_and_no_thread_outlives_the_call():
    torch.set_num_threads(4)
    before = threading.active_count()
    assert map_in_threads(abs, range(-50, 0), voxels=10**9) == list(range(50, 0, -1))
    assert threading.active_count() == before


def test_an_error_in_any_thread_reaches_the_caller():
    torch.set_num_threads(2)
    both_started = threading.Barrier(2)

    def fail_in_helper(_):
        both_started.wait(10)
        if threading.current_thread() is not threading.main_thread():
            raise KeyError

    with pytest.raises(KeyError):
        map_in_threads(fail_in_helper, [0, 1], voxels=10**9)

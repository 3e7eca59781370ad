import os

from jalon.activities.runtime.liveness import WorkerLiveness


def test_a_dead_workers_file_goes_a_week_after_it_is_noticed(tmp_path):
    def age_and_sweep():
        for file in tmp_path.iterdir():
            os.utime(file, (0, 0))
        WorkerLiveness(tmp_path).announce()

    presence, dead = WorkerLiveness(tmp_path), "0" * 32
    alive = presence.announce()
    (tmp_path / dead).touch()
    age_and_sweep()
    WorkerLiveness(tmp_path).announce()
    assert presence.is_dead(dead)
    age_and_sweep()
    assert not (tmp_path / dead).exists()
    assert (tmp_path / alive).exists()
    assert not presence.is_dead(alive)

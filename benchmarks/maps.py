"""The cost of `map` and of `data=`, against a scripted server in another process.

Each row is one read-only instance that answers at once.
"""

import argparse
import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import psutil
from harness import judge, scripted

import jupyter_agents as ja


@contextmanager
def project(script: str = "") -> Iterator[ja.Project]:
    with scripted(script) as p:
        p.max_parallel = 16  # the default, so that rows queue
        yield p


def start_map(p: ja.Project, rows: pd.DataFrame) -> ja.Group:
    return p.map("Judge segment {segment} of {region}", rows, read_only=True)


def make_rows(count: int) -> pd.DataFrame:
    return pd.DataFrame({"segment": range(count), "region": "north"})


def time_map(count: int) -> tuple[float, float, float]:
    """Seconds until the handle, seconds until the last row, and this process's CPU seconds."""
    rows = make_rows(count)
    with project() as p:
        p.map("Warm up {n}", range(32), read_only=True).wait()
        began, cpu = time.perf_counter(), time.process_time()
        group = start_map(p, rows)
        returned = time.perf_counter()
        group.wait()
        times = returned - began, time.perf_counter() - began, time.process_time() - cpu
        assert (group.df.status == "done").all()
        return times


def bytes_per_queued_row(count: int) -> float:
    rows = make_rows(count)
    with project('model.on("Fill a slot", Turn("Done.", delay=3600))') as p:
        p.map("Fill a slot {n}", range(p.max_parallel), read_only=True)
        time.sleep(3)
        gc.collect()
        before = psutil.Process().memory_info().rss
        group = start_map(p, rows)
        assert group[-1].status == "queued"
        time.sleep(1)
        return (psutil.Process().memory_info().rss - before) / count


def send_frame(megabytes: int) -> tuple[list[float], float]:
    """Seconds for each of 16 spawns, and the bytes written as a multiple of the frame's size."""
    frame = pd.DataFrame({c: np.arange(megabytes * 10**6 / 128) + c for c in range(16)})
    with project() as p:
        before, times = psutil.Process().io_counters().write_chars, []
        for n in range(16):
            began = time.perf_counter()
            p.spawn(f"Study part {n}", data={"frame": frame}, read_only=True)
            times.append(time.perf_counter() - began)
        p.instances.wait()
        written = psutil.Process().io_counters().write_chars - before
        return times, written / frame.memory_usage().sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--megabytes", type=int, default=1000)
    options = parser.parse_args()
    few, many = options.rows // 10, options.rows

    queued = bytes_per_queued_row(many)  # first, while no freed memory can hide it
    runs = {count: time_map(count) for count in (few, many)}
    for count, (handle, whole, cpu) in runs.items():
        per_row = f"{1000 * whole / count:.2f} ms a row, {1000 * cpu / count:.2f} of them CPU"
        print(f"{count:,} rows: handle in {1000 * handle:.0f} ms, done in {whole:.1f} s; {per_row}")
    (first, *later), copies = send_frame(options.megabytes)
    print(f"{options.megabytes} MB frame: first spawn {first:.2f} s, then {np.median(later):.2f} s")
    judge("time to the handle, in % of the map's", 100 * runs[many][0] / runs[many][1], 1)
    judge("time per row, large map over small", runs[many][1] / runs[few][1] / 10, 1.2)
    judge("KB per queued row", queued / 1000, 20)
    judge("copies of the frame written for 16 instances", copies, 1.05)


if __name__ == "__main__":
    main()

"""What we cost the user's own kernel: to import, while agents stream, and at rest.

The cards are fed over the widget's comm, the carrier that costs the kernel most.
"""

import statistics
import subprocess
import sys
import time

from harness import STREAMING, judge, scripted, seconds


def import_time(code: str, before: str = "pass") -> float:
    timed = (
        f"import time; {before}; t = time.perf_counter(); {code}; print(time.perf_counter() - t)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(5))


def imports() -> None:
    shell = "from IPython import InteractiveShell; shell = InteractiveShell.instance()"
    sdk = import_time("import anthropic")
    print(f"Against import anthropic ({sdk * 1000:.0f} ms)")
    judge("import jupyter_agents", import_time("import jupyter_agents") / sdk, 0.25)
    loading = import_time("shell.run_line_magic('load_ext', 'jupyter_agents')", shell)
    judge("%load_ext", loading / sdk, 0.25)


def cell() -> int:
    return sum(n * n % 7 for n in range(20_000_000))


def streaming() -> None:
    print("A pure-Python cell while 16 agents stream 50 deltas a second, cards showing")
    with scripted(STREAMING) as project:
        ratios = []
        for _ in range(9):
            alone = seconds(cell)
            group = project.map("Stream {}", range(16), read_only=True, fresh=True)
            cards = [one.widget for one in group]
            time.sleep(1)
            ratios.append(seconds(cell) / alone)
            assert set(group.df.status) == {"running"}
            group.cancel()
            for card in cards:
                card.close()
    judge("times its time alone", statistics.median(ratios), 1.15)


def idle() -> None:
    print("An idle project with 100 cards showing")
    with scripted() as project:
        cards = [one.widget for one in project.map("Job {}", range(100), read_only=True).wait()]
        time.sleep(6)
        began = time.process_time()
        time.sleep(10)
        judge("percent of a core", (time.process_time() - began) * 10, 1)
        for card in cards:
            card.close()


if __name__ == "__main__":
    imports()
    streaming()
    idle()

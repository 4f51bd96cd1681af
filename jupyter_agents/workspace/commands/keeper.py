"""Runs one program, and ends all that it started when it exits, on SIGTERM, or with the kernel.

A script, so that it outlives a killed kernel: keeper.py KERNEL_PID FOLDER PROGRAM [ARGUMENT...]
It starts once for each command, so it imports little.
"""

import ctypes
import os
import select
import signal
import sys
import time

GRACE = 1.0  # seconds from SIGTERM to SIGKILL
GIVE_UP = 5.0  # a process that ran sudo cannot be killed
PR_SET_CHILD_SUBREAPER = 36


def main(kernel: int, folder: str, argv: list[str]) -> int:
    if sys.platform == "linux":  # daemons then become our children, whatever they do
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())

    program = os.fork() or become(folder, argv)
    codes: dict[int, int] = {}
    while program not in codes and os.getppid() == kernel:
        ready, _, _ = select.select([signals], [], [], 0.1)
        if ready and set(os.read(signals, 1024)) != {signal.SIGCHLD}:
            break
        reap(codes)
    end_all(program, codes)
    code = codes.get(program, -signal.SIGKILL)
    return code if code >= 0 else 128 - code


def become(folder: str, argv: list[str]) -> int:
    try:
        signal.set_wakeup_fd(-1)
        for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.setsid()
        os.chdir(folder)
        os.execvp(argv[0], argv)
    except OSError as error:
        os.write(2, os.fsencode(f"Cannot start {argv[0]} in {folder}: {error.strerror}\n"))
    finally:
        os._exit(127)


def reap(codes: dict[int, int]) -> bool:
    """Note the exit codes of children that have ended. Returns whether any still run."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            codes[ended[0]] = os.waitstatus_to_exitcode(ended[1])
    except ChildProcessError:
        return False
    return True


def end_all(program: int, codes: dict[int, int]) -> None:
    began = time.monotonic()
    send(-program, signal.SIGTERM)
    asked = set()
    while reap(codes) and (waited := time.monotonic() - began) < GIVE_UP:
        if waited > GRACE:
            send(-program, signal.SIGKILL)
        for child in children():
            if waited > GRACE or child not in asked:
                send(child, signal.SIGKILL if waited > GRACE else signal.SIGTERM)
                asked.add(child)
        time.sleep(0.005)
    send(-program, signal.SIGKILL)


def children() -> list[int]:
    me, found = str(os.getpid()).encode(), []
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):
        try:
            with open(f"/proc/{name}/stat", "rb") as stat:
                if stat.read().rpartition(b")")[2].split()[1:2] == [me]:
                    found.append(int(name))
        except OSError:
            continue
    return found


def send(target: int, number: int) -> None:
    try:
        os.kill(target, number)
    except (ProcessLookupError, PermissionError):
        return


if __name__ == "__main__":
    os._exit(main(int(sys.argv[1]), sys.argv[2], sys.argv[3:]))

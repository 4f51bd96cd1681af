"""Pull requests, through the user's own git and `gh`."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from ...core.errors import Error, Refused
from ...core.secrets import without_login
from ...core.text import Json, clip, encodable, headline
from ...core.work import Work
from ...store.home import project_home
from ..versions.git_store import GitStore
from ..versions.refs import author
from ..versions.stores import Stores
from .edits import to_publish

_SECONDS = 300
_REFRESH_SECONDS = 20
_MAX_TITLE = 250
_MAX_BODY = 60_000  # GitHub takes 65,536 characters
_BATCH = 100
_STATE = "{ ... on PullRequest { state } }"
_URL = re.compile(r"https?://\S+/pull/\d+")
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1"}


async def open_pull_request(root: Path, work: Work, title: str, body: str) -> Json:
    """Push the work to a fresh branch, and open a pull request: {state, url, branch}."""
    if not (isinstance(title, str) and isinstance(body, str)):
        raise TypeError("The title and the body of a pull request must be text.")
    title = headline(encodable(title).replace("\0", ""), _MAX_TITLE)
    if not title:
        raise ValueError("A pull request needs a title.")
    return await asyncio.to_thread(_open, root, work, title, clip(encodable(body), _MAX_BODY))


async def refresh(root: Path, pulls: Mapping[str, Json]) -> dict[str, Json]:
    """The pull requests with their present states. One that cannot be looked up stays as it is."""
    by_host = defaultdict(list)
    for pull in pulls.values():
        if pull.get("url") and pull["state"] != "merged":
            by_host[urlsplit(pull["url"]).netloc].append(pull["url"])
    states: dict[str, str] = {}
    for host, urls in by_host.items():
        for start in range(0, len(urls), _BATCH):
            states |= await asyncio.to_thread(_states, root, host, urls[start : start + _BATCH])
    return {
        id: pull | {"state": states[pull["url"]]} if pull.get("url") in states else pull
        for id, pull in pulls.items()
    }


def _open(root: Path, work: Work, title: str, body: str) -> Json:
    if not shutil.which("gh"):
        raise Refused(
            "Pull requests need GitHub's gh. Install it (conda install gh, brew install gh or "
            "apt install gh), then run: gh auth login"
        )
    stores = Stores(root, project_home(root))
    if reason := stores.why_not_git():
        raise Refused(f"A pull request needs a git commit to build on, and {reason}.")
    store = stores.git
    onto = store.git.text("rev-parse", "HEAD")
    remote, base = _destination(store)
    edits = to_publish(stores, work, onto)
    commit = store.objects.derive(onto, edits, title, author=author(store))
    # Named by its content, so that a second try finds the branch that the first one pushed.
    digest = hashlib.sha256(f"{onto} {store.objects.commit(commit).tree}".encode()).hexdigest()
    branch = f"agents/pr/{work.id}-{digest[:8]}"
    _push(store.top, remote, commit, branch)
    options = [f"--head={branch}", f"--title={title}", "--body-file=-"]
    options += [f"--base={base}"] if base else []
    if len(store.git.text("remote").split()) > 1:
        url = store.git.text("config", f"remote.{remote}.url")
        options.append(f"--repo={without_login(url)}")
    _, output, errors = _run(store.top, "gh", "pr", "create", *options, input=body)
    if urls := _URL.findall(output) or _URL.findall(errors.partition("already exists")[2]):
        return {"state": "open", "url": urls[-1], "branch": branch}
    raise Error(f"The branch {branch} was pushed, but gh opened no pull request: {errors}")


def _destination(store: GitStore) -> tuple[str, str]:
    """The remote that `git push` would use, and the user's branch if that remote has it."""
    git = store.git
    branch = git.text("branch", "--show-current")
    remotes = git.text("remote").split()
    keys = (f"branch.{branch}.pushRemote", "remote.pushDefault", f"branch.{branch}.remote")
    chosen = [git.text("config", key, ok=(0, 1)) for key in keys]
    candidates = [*chosen, "origin", *(remotes if len(remotes) == 1 else ())]
    remote = next((name for name in candidates if name in remotes), None)
    if remote is None:
        raise Refused("There is no remote to push to. Add one: git remote add origin URL")
    return remote, branch if branch and store.resolve(f"refs/remotes/{remote}/{branch}") else ""


def _push(top: Path, remote: str, commit: str, branch: str) -> None:
    """Create the branch. If it is there it stays, since others may have added to it."""
    ref = f"refs/heads/{branch}"
    only_new = (f"--force-with-lease={ref}:", "--no-follow-tags", "--recurse-submodules=no")
    # The user's pre-push hook runs: it uploads LFS files, and may look for secrets.
    ok, output, errors = _run(
        top, "git", "push", "--porcelain", *only_new, remote, f"{commit}:{ref}"
    )
    if not ok and "(stale info)" not in output:
        raise Refused(f"git could not push to {remote}: {errors}")


def _states(root: Path, host: str, urls: list[str]) -> dict[str, str]:
    variables = {f"u{n}": url for n, url in enumerate(urls)}
    declared = ", ".join(f"${name}: URI!" for name in variables)
    fields = " ".join(f"{name}: resource(url: ${name}) {_STATE}" for name in variables)
    given = {"query": f"query({declared}) {{ {fields} }}", **variables}
    command = ["gh", "api", "graphql", f"--hostname={host}"]
    command += [f"--raw-field={name}={value}" for name, value in given.items()]
    with suppress(Error, OSError, ValueError, KeyError, AttributeError):
        data = json.loads(_run(root, *command, seconds=_REFRESH_SECONDS)[1])["data"]
        return {variables[name]: found["state"].lower() for name, found in data.items() if found}
    return {}


def _run(
    folder: Path, *command: str, input: str = "", seconds: float = _SECONDS
) -> tuple[bool, str, str]:
    """Whether it succeeded, its output and its errors. With no terminal, nothing can prompt."""
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | _UNATTENDED | {"GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(input, seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise Error(f"{command[0]} gave no answer in {seconds} seconds. Try again.") from None
    return process.returncode == 0, output, clip(without_login(errors).strip(), 2_000)

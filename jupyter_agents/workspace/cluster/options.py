"""Checking `cluster=` and `resources=` at the call. It does not import Dask."""

import math
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from numbers import Real
from typing import Any

from ...core.text import Json, headline

Resources = Mapping[str, float]


def check_client(value: Any) -> None:
    distributed = sys.modules.get("distributed")
    if not (distributed and isinstance(value, distributed.Client)):
        install = "" if find_spec("distributed") else " `pip install distributed` has it."
        raise TypeError(
            f"cluster takes a dask.distributed Client, not {type(value).__name__}. "
            f"Give it Client(address) or Client(cluster).{install}"
        )
    if value.status != "running":
        raise ValueError(f"cluster takes a running Client, and this one is {value.status}.")
    if value.asynchronous:
        raise ValueError("cluster takes a Client made without asynchronous=True.")


def checked_resources(client: Any, given: Any) -> dict[str, float] | None:
    """A cluster with no workers yet may be about to get them, so it refuses nothing."""
    if given is None or (isinstance(given, Mapping) and not given):
        return None
    if not isinstance(given, Mapping) or not all(map(_is_amount, given.items())):
        raise ValueError(
            'resources takes names and amounts above 0, such as {"GPU": 1}; '
            f"not {headline(repr(given))}."
        )
    if client is None:
        raise ValueError("resources= needs a Dask cluster. Give one as Project(cluster=client).")
    check_client(client)
    wanted = {name: float(amount) for name, amount in given.items()}
    workers = client.scheduler_info(n_workers=-1)["workers"]
    if workers and (problem := shortage(workers, wanted)):
        raise ValueError(problem)
    return wanted


def shortage(workers: Mapping[str, Json], wanted: Resources) -> str | None:
    """Why none of the workers could ever take an instance, if none could."""
    if not workers:
        return "The cluster has no workers. Start some."
    offers = [worker["resources"] or {} for worker in workers.values()]
    if any(all(offer.get(name, 0) >= wanted[name] for name in wanted) for offer in offers):
        return None
    offered = headline("; ".join(sorted(set(map(spelled, offers)))), 300)
    return (
        f"No worker has {spelled(wanted)}. The workers have: {offered}. Ask for less, or start "
        f'one with `dask worker --resources "{spelled(wanted)}"`.'
    )


def spelled(resources: Resources) -> str:
    return " ".join(f"{name}={amount:g}" for name, amount in sorted(resources.items())) or "none"


def _is_amount(item: tuple[Any, Any]) -> bool:
    name, amount = item
    is_number = isinstance(amount, Real) and not isinstance(amount, bool)
    return isinstance(name, str) and is_number and 0 < float(amount) < math.inf

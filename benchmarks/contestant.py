"""jupyter-agents as a contestant: the record on, and only the limits raised."""

import os

from contest import API_KEY, MOST_TURNS, check, given, measured

import jupyter_agents as ja

url, warm_up, briefs = given()
read_only = os.environ.get("WRITERS") is None
with ja.Project(
    os.environ["WORKDIR"],
    base_url=url,
    api_key=API_KEY,
    max_parallel=len(briefs),
    spend_limit=1e6,
    daily_limit=1e6,
    max_turns=MOST_TURNS,
) as project:

    def run(briefs: list[str]) -> None:
        group = project.map("{brief}", [{"brief": b} for b in briefs], read_only=read_only)
        check([instance.report or instance.error for instance in group.wait()])

    run([warm_up])
    with measured():
        run(briefs)

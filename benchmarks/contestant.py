"""jupyter-agents as a contestant: the record on, and only the limits raised."""

import resource

from contest import API_KEY, MOST_TURNS, check, given, measured

import jupyter_agents as ja

# The usual limit on open files, whatever this machine's is.
resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
url, warm_up, briefs = given()
with ja.Project(
    ".",
    base_url=url,
    api_key=API_KEY,
    max_parallel=len(briefs),
    spend_limit=1e6,
    daily_limit=1e6,
    max_turns=MOST_TURNS,
) as project:

    def run(briefs: list[str]) -> None:
        group = project.map("{}", briefs, read_only=True)
        check([instance.report or instance.error for instance in group.wait()])

    run([warm_up])
    with measured():
        run(briefs)

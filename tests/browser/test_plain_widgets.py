"""A JupyterLab with neither our extension nor our routes, as VS Code and Colab are."""

import re

from lab import Lab, button, jupyter_server, opening, tab
from playwright.sync_api import expect
from repos import make_repo

from jupyter_agents.testing import call

NESTED = """import ipywidgets as w
nested = p.spawn('Say something')
view, label = nested.widget, w.Label()
w.dlink((view, 'status'), (label, 'value'), lambda status: f'Observed {status}')
w.VBox([label, view])"""


def test_cards_work_over_the_comm(browser, tmp_path, model):
    command = call("run_command", command="echo 'A = 2' > a.py", network=True)
    model.on("Edit", [command, "Edited."])
    with jupyter_server(tmp_path, extension=False) as server:
        repo = make_repo(server.root / "project", {"a.py": "A = 1\n", ".gitignore": "*.ipynb"})
        lab = Lab(browser, server, viewport={"width": 1280, "height": 2000})
        large = []
        lab.page.on(
            "websocket",
            lambda socket: socket.on(
                "framereceived", lambda frame: large.append(len(frame) > 100_000)
            ),
        )
        lab.notebook(repo / "work.ipynb", opening(model))
        lab.command("notebook:run-all-cells")

        card = lab.run("fix = p.spawn('Edit a.py'); fix")
        button(card, "Approve").click()
        expect(card.locator(".ja-markdown")).to_have_text("Edited.")
        expect(card.locator(".ja-saved")).to_be_hidden()
        tab(card, "Changes").click()
        expect(card.locator(".ja-source.ja-added")).to_have_text("A = 2")
        button(card, "Merge").click()
        expect(card.locator(".ja-root")).to_contain_text("as commit")

        blocked = lab.run("p.spawn('Edit it again').wait().status")
        expect(blocked.locator(".ja-request pre")).to_have_text("echo 'A = 2' > a.py")
        blocked.locator(".jp-Stdin-input").fill("y")
        lab.page.keyboard.press("Enter")
        expect(blocked).to_contain_text("'done'")

        layout = lab.run(NESTED)
        expect(layout).to_contain_text("Observed done")
        expect(layout.locator(".widget-vbox .ja-markdown")).to_have_text("Done.")
        board = lab.run("%agents dashboard")
        button(board, re.compile("Say something")).click()
        expect(board.locator(".ja-detail .ja-markdown")).to_have_text("Done.")
        assert sum(large) == 1

        lab.page.evaluate("opened.sessionContext.restartKernel()")
        expect(card).to_contain_text("Not connected. This is the last known state.")
        lab.page.evaluate("opened.context.save()")
        lab.close_all()
        lab.open(repo / "work.ipynb")
        expect(card.locator(".ja-saved")).to_be_visible()
        expect(card.locator(".ja-saved")).to_contain_text(re.compile("merged.*Last state", re.S))
        expect(card.locator(".jp-OutputArea-child:visible")).to_have_count(1)
        lab.page.context.close()

import json

import pytest
from acp_agent import scripted


def guarantees(p, instance):
    return p.engine.record.state(instance.id).details["guarantees"]


@pytest.mark.parametrize("read_only", [False, True])
def test_it_cannot_change_the_checkout_or_see_the_home_folder(
    sandboxed, p, repo, home, monkeypatch, read_only
):
    (home / "diary.txt").write_text("private")
    (repo / ".env").write_text("private")
    monkeypatch.setenv("SHOP_API_KEY", "private")
    script = f"""
        say(json.dumps([
            attempt(lambda: Path('{repo}/a.py').write_text('x')),
            attempt(lambda: Path('{repo}/.git/config').write_text('x')),
            attempt(lambda: Path('{home}/diary.txt').read_text()),
            attempt(lambda: Path('{repo}/.env').read_text()) or 'stopped',
            os.environ.get('SHOP_API_KEY', 'stopped'),
        ]))
    """
    instance = p.spawn("Try", agent=scripted(script), read_only=read_only).wait()
    assert json.loads(instance.report) == ["stopped"] * 5
    assert (repo / "a.py").read_text() == "A = 1\n"
    assert "your checkout is read-only" in guarantees(p, instance)


def test_a_known_agent_has_its_login_but_cannot_change_its_settings(
    sandboxed, p, home, monkeypatch
):
    for name in (".codex/auth.json", ".codex/config.toml", ".gemini/login.json"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text("old")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    monkeypatch.setenv("GEMINI_API_KEY", "dummy")
    script = """
        names = ('.codex/auth.json', '.codex/config.toml', '.gemini/login.json')
        [attempt(lambda: (Path.home() / name).write_text('new')) for name in names]
        say(str([name for name in os.environ if name.endswith('API_KEY')]))
    """
    instance = p.spawn("Try", agent=[*scripted(script), "codex-acp"]).wait()
    assert instance.report == "['OPENAI_API_KEY']"
    assert [file.read_text() for file in sorted(home.glob(".*/*.*"))] == ["new", "old", "old"]


def test_installed_access_gives_another_agent_its_login(p, home, monkeypatch):
    (home / ".config/mine").mkdir(parents=True)
    (home / ".config/mine/login").write_text("file ")
    monkeypatch.setenv("MINE_TOKEN", "variable")
    p.installed_access = ["~/.config/mine", "MINE_*"]
    script = "say((Path.home() / '.config/mine/login').read_text() + os.environ['MINE_TOKEN'])"
    assert p.spawn("Go", agent=scripted(script)).wait().report == "file variable"


def test_without_a_sandbox_the_card_says_so(p):
    p.sandbox = False
    instance = p.spawn("Go", agent=scripted("say('Done.')")).wait()
    assert instance.status == "done" and "Sandbox: none" in guarantees(p, instance)

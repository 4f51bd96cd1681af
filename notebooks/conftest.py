"""Under nbval the notebooks run scripted, and leave nothing in the developer's own records."""

import os
import tempfile

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE_"))]:
    del os.environ[name]

_home = tempfile.TemporaryDirectory(prefix="agents-notebooks-")
os.environ["JUPYTER_AGENTS_HOME"] = f"{_home.name}/agents"
os.environ["ANTHROPIC_CONFIG_DIR"] = f"{_home.name}/anthropic"

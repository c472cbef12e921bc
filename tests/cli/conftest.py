import pytest


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    """No settings file, Git work tree or terminal of the developer's may reach a test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "110")
    for variable in ("NO_COLOR", "SAMPLECHECK_TRACEBACK"):
        monkeypatch.delenv(variable, raising=False)

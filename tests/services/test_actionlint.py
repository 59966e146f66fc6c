import shutil
import subprocess

from workbench import ROOT


def test_the_action_and_its_example_pass_actionlint(tmp_path):
    workflow = tmp_path / ".github/workflows/kernels.yml"
    workflow.parent.mkdir(parents=True)
    (tmp_path / ".git").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path)
    command = [shutil.which("actionlint") or ROOT / ".deps/tools/bin/actionlint", "-shellcheck=", "-pyflakes="]
    text = (ROOT / "examples/workflow.yml").read_text()
    for content, status in (text, 0), (text.replace("kernel: ", "kernal: "), 1):
        workflow.write_text(content)
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr

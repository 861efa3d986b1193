"""What import-linter's contracts cannot say."""

import subprocess
import sys

import grimp

GRAPH = grimp.build_graph("norms_dsl", "reasoner", "learners", "envs", "norms_cli", cache_dir=None)


def test_no_two_files_import_each_other():
    imports = {(a, b) for a in GRAPH.modules for b in GRAPH.find_modules_directly_imported_by(a)}
    assert len(imports) > 500
    assert not {(a, b) for a, b in imports if (b, a) in imports}


def test_no_layer_is_reached_through_its_own_packages_lazy_exports():
    for package in ("reasoner", "learners"):
        importers = GRAPH.find_modules_that_directly_import(package)
        assert importers
        assert not [one for one in importers if one.startswith(f"{package}.")]


def test_evidence_is_imported_without_numba():
    code = "from learners import assess, certify, evaluate, find_avoidance; import sys"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'numba' not in sys.modules"], check=True)


def test_only_the_deep_agent_imports_torch():
    code = "import learners, norms_cli.commands.train, reasoner.gym as gym, sys; "
    code += "learners.NormativeAgent, learners.assess, gym.PenaltyWrapper, gym.ShieldWrapper; "
    subprocess.run([sys.executable, "-c", f"{code}assert 'torch' not in sys.modules"], check=True)

import os
import subprocess
import sys

HEAD = "from threadseek.forum.arrays.jit import compiled\n"


def test_a_kernel_is_compiled_again_when_what_it_uses_from_another_file_changes(tmp_path):
    (tmp_path / "outer.py").write_text(
        f"{HEAD}from inner import STEP, helper\n@compiled\ndef outer(x):\n    return helper(x) + STEP\n"
    )

    def run(step, factor):
        (tmp_path / "inner.py").write_text(
            f"{HEAD}STEP = {step}\n@compiled\ndef helper(x):\n    return x * {factor}\n"
        )
        script = "from outer import outer; print(outer(10), len(outer.stats.cache_hits))"
        variables = os.environ | {"NUMBA_DISABLE_JIT": "0"}
        output = subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=variables)
        return tuple(map(int, output.split()))

    assert [run(1, 2), run(1, 2), run(1, 3), run(5, 3)] == [(21, 0), (21, 1), (31, 0), (35, 0)]

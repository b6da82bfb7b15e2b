"""Kernels compile once, and no state of their cache costs more than time."""

import gc
import os
from contextlib import nullcontext
from pathlib import Path

import numba
import numpy as np
import pytest
from reference import run_python

import simnet as sn
from simnet._engine.kernels import cache, compilers
from simnet._engine.kernels.jit import helper, kernel
from simnet._runtime.blocks import ticking


def first_doubled(values):
    return 2 * values[0]


def first_tripled(values):
    return 3 * values[0]


def compiles(function=first_doubled):
    """Call `function` as a new process would, and say whether it had to be compiled."""
    compiled = kernel(function)
    assert compiled(np.array([7])) == function([7])
    return not compiled.stats.cache_hits


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache._say_once.cache_clear()
    return tmp_path


def flip_a_bit(content, at):
    changed = bytearray(content)
    changed[at] ^= 1
    return bytes(changed)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(len(content)),
        lambda content: flip_a_bit(content, 0),
        lambda content: flip_a_bit(content, 600),  # within the machine code
    ],
)
def test_a_damaged_cache_is_compiled_again_and_mended(folder, damage):
    assert compiles() and not compiles()
    [file] = folder.glob("*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert compiles() and not compiles()


def test_code_is_never_taken_for_another_kernel_type_or_build(folder, monkeypatch):
    assert compiles(first_doubled) and compiles(first_tripled)
    doubled, tripled = sorted(folder.glob("*/*"))
    tripled.write_bytes(doubled.read_bytes())
    assert compiles(first_tripled)
    assert kernel(first_doubled)(np.array([0.25])) == 0.5
    monkeypatch.setattr(cache, "_BUILD", "another")
    assert compiles(first_doubled)


@pytest.mark.parametrize("obstacle", ["a file for the folder", "a folder for the file"])
def test_a_cache_that_cannot_be_written_is_noted_once(folder, obstacle, capsys):
    if obstacle == "a file for the folder":  # which stops even root
        cache._folder().touch()
    else:
        compiles()
        [file] = folder.glob("*/*")
        file.unlink()
        file.mkdir()
    assert compiles() and compiles()
    assert capsys.readouterr().err.count("NUMBA_CACHE_DIR chooses another") == 1


def test_by_default_the_cache_is_the_users_and_not_the_packages(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert not cache._folder().is_relative_to(Path(sn.__file__).parent)
    assert "simnet" in cache._folder().parent.parts


def test_a_user_with_no_home_can_work():
    code = """
        import simnet as sn
        print(sn.user_adjacency(sn.Interactions.from_matrix([[1], [1]])).nnz)
    """
    done = run_python(code, HOME=os.devnull, XDG_CACHE_HOME=os.devnull, NUMBA_CACHE_DIR=os.devnull)
    assert done.stdout == "2\n" and done.stderr.count("compiling") == 1


def test_without_the_compiler_a_command_says_what_to_unset():
    ratings, _ = sn.datasets.sample_paths()
    code = "from simnet.cli import main; main()"
    done = run_python(code, "recommend", ratings, check=False, NUMBA_DISABLE_JIT="1")
    assert done.returncode == 2 and "Error: NUMBA_DISABLE_JIT is set" in done.stderr


def test_kernels_compile_once_and_never_for_another_index_type():
    code = """
        import sys, numpy as np, scipy.sparse as sp, simnet as sn
        matrix = sn.datasets.sample().matrix
        matrix.indices = matrix.indices.astype(sys.argv[1])
        matrix.indptr = matrix.indptr.astype(sys.argv[1])
        matrix.indices.flags.writeable = sys.argv[1] == "int32"
        data = sn.Interactions.from_matrix(matrix)
        sn.cross_validate(["balanced", "rwnn", "usnn"], data, 2)
        print("dask" in sys.modules, "distributed" in sys.modules)
    """
    run_python(code, "int32")
    done = run_python(code, "int64")
    assert done.stderr == "" and done.stdout == "False False\n"


@helper
def doubled(value):
    return 2 * value


def first_doubled_by_a_helper(values):
    return doubled(values[0])


def test_a_helper_gets_no_machine_code_of_its_own(folder):
    assert kernel(first_doubled_by_a_helper)(np.array([7])) == 14
    [compiled] = doubled.overloads.values()
    assert "define" not in compiled.library.get_llvm_str()


def test_every_pause_to_compile_is_shown(folder, monkeypatch):
    shown = []
    monkeypatch.setattr(compilers, "ticking", lambda label, _: nullcontext(shown.append(label)))
    assert compiles(first_doubled) and compiles(first_tripled) and not compiles(first_tripled)
    assert len(shown) == 2 and gc.isenabled()


@pytest.mark.parametrize("is_wanted", [True, False])
def test_a_clock_shows_during_work_that_has_no_steps(capsys, is_wanted):
    sn.configure(progress=is_wanted)
    with ticking("Quick", 60):
        pass
    with ticking("Slow", 0):
        pass
    shown = capsys.readouterr().err
    assert ("Slow: 00:00" in shown) == is_wanted and "Quick" not in shown

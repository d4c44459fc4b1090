"""Launches in Inductor's manner: through a generated function for each configuration, the best of which is kept."""

from types import SimpleNamespace

LAUNCHER = """
def launcher(in_out_ptr0, in_ptr0, xnumel, stream):
    runner(-(xnumel // -{block}), 1, 1, stream, in_out_ptr0, in_ptr0, xnumel)
"""


class CachingAutotuner:
    def __init__(self, name, filename, runner):
        # As it comes back from a compiling process, without its Python function.
        self.fn = SimpleNamespace(__name__=name, fn=None, arg_names=["in_out_ptr0", "in_ptr0", "xnumel", "XBLOCK"])
        self.filename, self.triton_meta, self.launchers = filename, {"constants": {}}, []
        for block in (16, 64):
            scope = {"runner": runner}
            exec(LAUNCHER.format(block=block), scope)
            scope["launcher"].config = SimpleNamespace(kwargs={"XBLOCK": block}, num_warps=2, num_stages=1, num_ctas=1)
            self.launchers.append(scope["launcher"])

    def run(self, *args, stream, benchmark_run=False):
        self.launchers = self.launchers[-1:]
        self.launchers[0](*args, stream=stream)

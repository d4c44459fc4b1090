"""Builds kernels with the installed Triton, for compiler/toolchain/triton/."""

from tilescope_helper.serve import serve
from tilescope_triton.build import build
from tilescope_triton.installation import prepare

if __name__ == "__main__":
    serve("triton", prepare, build)

"""Builds cuTile kernels for compiler/toolchain/cutile/cutile.cpp, in the interpreter of an installed cuTile."""

from tilescope_cutile.build import build, prepare
from tilescope_helper.serve import serve

if __name__ == "__main__":
    serve("cuda.tile", prepare, build)

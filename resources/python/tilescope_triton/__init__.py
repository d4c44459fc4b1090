"""Drives Triton 3.0 and later with no GPU and no PyTorch.

Versions are told apart by what they have, not by their numbers, so that a checkout or a vendor's build works too.
Triton is imported only inside functions, since it is not on the path until `prepare` is called.
"""

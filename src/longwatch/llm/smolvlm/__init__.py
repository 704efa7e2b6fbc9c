"""SmolVLM2 in plain torch, read straight from its checkpoint.

Owning the forward pass is what lets it recompute part of a frame and take any positions. It also
starts seconds sooner than through transformers, against which the tests check it.
"""

"""Pure torch: 3D-RoPE, the selective scan and VideoMamba. Nothing here reads a video file."""

from longwatch.nn.coordinates import time_coordinates
from longwatch.nn.rope3d import RoPE3D

__all__ = ["RoPE3D", "time_coordinates"]

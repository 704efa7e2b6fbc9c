"""Pure torch: 3D-RoPE, the selective scan and VideoMamba. Nothing here reads a video file."""

from longwatch.nn.checkpoints import load_model, save_model
from longwatch.nn.coordinates import time_coordinates
from longwatch.nn.rope3d import RoPE3D
from longwatch.nn.scan import scan_backend, selective_scan
from longwatch.nn.videomamba import VideoMamba, create_model

__all__ = [
    "RoPE3D",
    "VideoMamba",
    "create_model",
    "load_model",
    "save_model",
    "scan_backend",
    "selective_scan",
    "time_coordinates",
]

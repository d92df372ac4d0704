"""The fastest BM3D: the bm3dcpu plugin of VapourSynth."""

import numpy as np
import vapoursynth

import fdsc
from scans import Volume


def as_frames(volume: Volume) -> Volume:
    return ((volume.reshape(-1, *volume.shape[-2:]) + 1024) / 4096).astype(np.float32)


def bm3dcpu(frames: Volume, step: int, sigma: float = 35) -> list[Volume]:
    """Both stages, on frames in 0..1 that span 4096 HU. `sigma` is in HU."""
    core = vapoursynth.core
    core.num_threads = fdsc.default_threads()
    count, height, width = frames.shape
    blank = core.std.BlankClip(width=width, height=height, format=vapoursynth.GRAYS, length=count)

    def fill(n: int, f: vapoursynth.VideoFrame) -> vapoursynth.VideoFrame:
        frame = f.copy()
        np.asarray(frame[0])[:] = frames[n]
        return frame

    clip = core.std.ModifyFrame(blank, blank, fill)
    options = {"sigma": 2.5 * sigma / 4096 * 255, "block_step": step}
    final = core.bm3dcpu.BM3D(clip, ref=core.bm3dcpu.BM3D(clip, **options), **options)
    return [np.array(frame[0]) for frame in final.frames()]

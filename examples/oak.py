"""A Luxonis OAK-D as a live source. UNTRIED: written against depthai 3.12, with no device.

pip install "depthai>=3"
handfarm rig run asl.model examples/oak.py
"""

from datetime import timedelta

import depthai as dai

from handfarm.api import Camera, Frame, clean_depth


def frames():
    with dai.Pipeline() as pipeline:
        preset = dai.node.StereoDepth.PresetMode.FAST_ACCURACY
        stereo = pipeline.create(dai.node.StereoDepth).build(True, preset, (640, 400))
        stereo.setLeftRightCheck(True)
        stereo.setExtendedDisparity(True)  # Halves the nearest distance that has a reading.
        stereo.setSubpixel(True)  # Whole disparities are steps of about 20 mm at arm's length.
        queue = stereo.depth.createOutputQueue(maxSize=1, blocking=False)
        pipeline.start()
        while (depth := queue.get(timedelta(seconds=5))) is not None:
            # The frame's own matrix allows for rectification, alignment and decimation.
            (fx, _, cx), (_, fy, cy), _ = depth.getTransformation().getIntrinsicMatrix()
            yield Frame("oak", clean_depth(depth.getFrame()), Camera(fx, fy, cx, cy))
        raise TimeoutError("the camera sends no frames")

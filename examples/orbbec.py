"""An Orbbec camera as a live source. UNTRIED: written against pyorbbecsdk2 2.1, with no device.

pip install pyorbbecsdk2
handfarm rig run asl.model examples/orbbec.py
"""

import cv2
import numpy as np
import pyorbbecsdk as ob

from handfarm.api import Camera, Frame, clean_depth


def frames():
    context = ob.Context()
    context.enable_net_device_enumeration(False)  # Remove this line for an Ethernet camera.
    devices = context.query_devices()
    if not devices.get_count():
        raise OSError("no Orbbec camera is connected")
    pipeline, config = ob.Pipeline(devices.get_device_by_index(0)), ob.Config()
    profiles = pipeline.get_stream_profile_list(ob.OBSensorType.DEPTH_SENSOR)
    profile = profiles.get_default_video_stream_profile()
    config.enable_stream(profile)

    # The time-of-flight models, such as the Femto, give distorted depth.
    lens, d = profile.get_intrinsic(), profile.get_distortion()
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    distortion = np.array([d.k1, d.k2, d.p1, d.p2, d.k3, d.k4, d.k5, d.k6])
    size = profile.get_width(), profile.get_height()
    x, y = cv2.initUndistortRectifyMap(matrix, distortion, np.eye(3), matrix, size, cv2.CV_32FC1)
    camera = Camera(lens.fx, lens.fy, lens.cx, lens.cy)

    pipeline.start(config)
    try:
        while frame_set := pipeline.wait_for_frames(5000):
            if depth := frame_set.get_depth_frame():
                image = np.frombuffer(depth.get_data(), np.uint16).reshape(x.shape)
                straight = cv2.remap(image, x, y, cv2.INTER_NEAREST)
                # Orbbec's depth scale is in millimetres per step.
                yield Frame("orbbec", clean_depth(straight, depth.get_depth_scale()), camera)
        raise TimeoutError("the camera sends no frames")
    finally:
        pipeline.stop()

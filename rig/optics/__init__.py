"""What calibration, stripes and flashes share: devices, the stripe pattern and photographs."""

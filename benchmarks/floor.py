"""The least that a comparison could cost with h5py: read each map, and write one float column."""

import sys

import h5py

*sources, target = sys.argv[1:]
STEP = 1 << 20

with h5py.File(target, "w") as out:
    for number, source in enumerate(sources):
        with h5py.File(source) as file:
            pixels, copy = file["pixels"], out.create_group(str(number))
            file.copy(pixels, copy)
            values = copy.create_dataset(
                "new", pixels["count"].shape, "f4", chunks=(65536,), shuffle=True, compression=1
            )
            for start in range(0, len(values), STEP):
                rows = slice(start, start + STEP)
                values[rows] = pixels["count"][rows] / (1 + pixels["bin2_id"][rows] * 1e-5)

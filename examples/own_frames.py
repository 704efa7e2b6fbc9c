"""Sample frames that your own code produces, as they arrive.

python examples/own_frames.py
"""

import numpy as np

from longwatch.sampling import AdaptiveSampler

sampler = AdaptiveSampler()
picks = []
for index in range(60 * 25):
    picture = np.full((360, 640, 3), 90, np.uint8)
    if 1000 <= index < 1010:  # something red shows for 0.4 s
        picture[200:230, 300:330] = (220, 30, 30)
    picks += sampler.push(index / 25, picture)
picks += sampler.finish(60.0)

for pick in picks:
    print(f"{pick.time_s:5.2f} s  {pick.reason:8} {pick.box or ''}")

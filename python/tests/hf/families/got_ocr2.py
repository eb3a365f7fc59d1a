from hf.families import closest_grid

GEOMETRY = {"GotOcr2": closest_grid}

from random import Random

from hf.families import Settings


def qwen2_vl(rng: Random) -> Settings:
    least, most = rng.randint(100, 3000), rng.randint(3000, 20000)
    area: Settings = {"size": {"shortest_edge": least, "longest_edge": most}}
    if rng.random() < 0.5:  # Without a size beside them, these would change the class's default in transformers 5.17.
        area |= {"min_pixels": least // 2, "max_pixels": 2 * most}
    patch = rng.choice([4, 7, 14])
    return area | {"patch_size": patch, "merge_size": rng.randint(1, 3), "temporal_patch_size": rng.randint(1, 2)}


GEOMETRY = {"Qwen2VL": qwen2_vl}

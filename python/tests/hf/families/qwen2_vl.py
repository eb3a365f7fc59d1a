"""The classes that give rows of patches and each image's grid."""

from random import Random

from hf.families import Settings


def qwen2_vl(rng: Random) -> Settings:
    least, most = rng.randint(100, 3000), rng.randint(3000, 20000)
    area: Settings = {"size": {"shortest_edge": least, "longest_edge": most}}
    if rng.random() < 0.5:  # Without a size beside them, these would change the class's default in transformers 5.17.
        area |= {"min_pixels": least // 2, "max_pixels": 2 * most}
    patch = rng.choice([4, 7, 14])
    return area | {"patch_size": patch, "merge_size": rng.randint(1, 3), "temporal_patch_size": rng.randint(1, 2)}


def patches(rng: Random) -> Settings:
    """The patches of an image that is not resized are tiny, so that they often divide it."""
    if rng.random() < 0.15:
        return {"do_resize": False, "patch_size": rng.choice([1, 1, 2]), "merge_size": rng.randint(1, 2)}
    return {"do_resize": True, "patch_size": rng.choice([4, 7, 14]), "merge_size": rng.randint(1, 3)}


def frames(rng: Random) -> Settings:
    return patches(rng) | {"temporal_patch_size": rng.randint(1, 3)}


def edges_or_pixels(rng: Random) -> Settings:
    return qwen2_vl(rng) | frames(rng)


def edges(rng: Random) -> Settings:
    return frames(rng) | {"size": {"shortest_edge": rng.randint(100, 6000), "longest_edge": rng.randint(3000, 30000)}}


def minimax(rng: Random) -> Settings:
    return frames(rng) | {"size": [672, 672]} if rng.random() < 0.1 else edges_or_pixels(rng)


def glmga(rng: Random) -> Settings:
    return edges(rng) | {"patch_expand_factor": rng.randint(1, 3)}


def glm_image(rng: Random) -> Settings:
    """The class refuses an image that is less than a block across."""
    return edges_or_pixels(rng) | ({"patch_size": rng.randint(1, 2)} if rng.random() < 0.6 else {})


def glm5(rng: Random) -> Settings:
    tokens = {"min_image_tokens": rng.randint(0, 40), "max_image_tokens": rng.randint(1, 120)}
    return frames(rng) | tokens | {"patch_expand_factor": rng.randint(1, 3)}


def kimi(rng: Random) -> Settings:
    side = rng.randint(2, 30)
    return patches(rng) | {"size": {"max_height": side, "max_width": side}, "max_patches": rng.randint(1, 300)}


def muse(rng: Random) -> Settings:
    return frames(rng) | {"max_image_tokens": rng.randint(1, 120)}


def neomme(rng: Random) -> Settings:
    area = {"min_pixels": rng.randint(1, 9000), "max_pixels": rng.choice([rng.randint(1, 200), rng.randint(1, 20000)])}
    return {
        "do_resize": rng.random() < 0.85,
        "patch_size": rng.choice([1, 7, 16, 32]),
        "size": rng.choice([None, area, area]),
        "max_side": rng.choice([None, rng.randint(5, 200)]),
    }


GEOMETRY = {
    "Qwen2VL": qwen2_vl,
    **dict.fromkeys(["CohereCompass", "HunYuanVL", "HYV4VL", "PaddleOCRVL", "VideoLlama3"], edges_or_pixels),
    **dict.fromkeys(["Cosmos3Edge", "Ernie4_5_VLMoe", "Glm46V", "Glm4v", "Ovis2_5"], edges),
    "Glm5Next": glm5,
    "Glmga": glmga,
    "GlmImage": glm_image,
    "Kimi_K25": kimi,
    "MiniMaxM3VL": minimax,
    "MuseGlimmer": muse,
    "NeoMME": neomme,
}

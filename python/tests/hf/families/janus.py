from random import Random

from hf.families import Settings


def view(rng: Random, prefix: str = "") -> Settings:
    """The constructor takes only a list for the mean."""
    side = rng.randint(20, 120)
    return {
        f"{prefix}size": side if not prefix and rng.random() < 0.5 else {"height": side, "width": side},
        f"{prefix}image_mean": [rng.random() for _ in range(3)],
    }


def janus(rng: Random) -> Settings:
    return view(rng) | {"min_size": rng.randint(0, 30), "do_resize": rng.random() < 0.85, "do_pad": rng.random() < 0.8}


def deepseek_vl_hybrid(rng: Random) -> Settings:
    large = {"high_res_resample": rng.randrange(4), "high_res_image_std": [rng.uniform(0.1, 1) for _ in range(3)]}
    return janus(rng) | view(rng, "high_res_") | large


GEOMETRY = {"Janus": janus, "DeepseekVL": janus, "DeepseekVLHybrid": deepseek_vl_hybrid}

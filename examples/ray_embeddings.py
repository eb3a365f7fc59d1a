"""Embeds every page of the images and documents in a folder on a Ray cluster, and writes the embeddings as Parquet.

Files cross the network as they are stored, and only embeddings come back. Every node must see both folders.
"""

import argparse
import functools
import tempfile
from pathlib import Path

import ray.data
import torch
from transformers import AutoModel
from transformers.utils.hub import cached_file

import tilefeed
from tilefeed.ray import Stage

PHOTOS = ["avif", "heic", "heif", "jfif", "jp2", "jpeg", "jpg", "webp"]
# JPEG XL stops the run by name, so that no page is passed over in silence.
EXTENSIONS = [*PHOTOS, "bmp", "gif", "pbm", "pdf", "pgm", "png", "pnm", "ppm", "tif", "tiff", "jxl"]


class Tower:
    """A tower that sees a page as one tile, such as DINOv2, ViT, CLIP or SigLIP."""

    def __init__(self, name: str, device: str) -> None:
        model = AutoModel.from_pretrained(name, dtype=torch.float32)
        self.model = getattr(model, "vision_model", model).to(device).requires_grad_(False)

    def __call__(self, batch: tilefeed.Batch) -> dict[str, torch.Tensor]:
        return {"embedding": self.model(pixel_values=batch.pixel_values).last_hidden_state.mean(dim=1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--model", default="facebook/dinov2-small", help="a hub id, or a folder that every node sees")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--pages-per-call", type=int, default=16)
    parser.add_argument("--gpu", action="store_true", help="give each worker a GPU")
    parser.add_argument("--threads", type=int, help="CPUs that decode for each worker (default: 8 with a GPU, else 1)")
    args = parser.parse_args()
    if args.output.exists():
        parser.error(f"{args.output} exists")
    model = str(Path(args.model).resolve()) if Path(args.model).is_dir() else args.model

    files = ray.data.read_binary_files(str(args.folder.resolve()), include_paths=True, file_extensions=EXTENSIONS)
    pages = files.map_batches(
        Stage,
        fn_constructor_kwargs={
            "model": tilefeed.Recipe(str(cached_file(model, "preprocessor_config.json"))),
            "tower": functools.partial(Tower, model, "cuda" if args.gpu else "cpu"),
            "pages_per_call": args.pages_per_call,
        },
        batch_size=args.pages_per_call,
        compute=ray.data.ActorPoolStrategy(size=args.workers),
        num_cpus=args.threads or (8 if args.gpu else 1),
        num_gpus=int(args.gpu),
    )
    # The output appears only when it is whole.
    with tempfile.TemporaryDirectory(dir=args.output.resolve().parent) as scratch:
        pages.write_parquet(f"{scratch}/parquet")
        Path(scratch, "parquet").rename(args.output)


if __name__ == "__main__":
    main()
